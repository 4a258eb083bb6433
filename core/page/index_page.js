"use strict";
// A row has these keys, where they apply. Text from it goes only into text nodes.
//   kind       image, part (of a set), copy, store (a copied Zarr), link, folder or missing
//   path, url  its name in the tree, and where it is in the vault; target is a link's
//   size, stored, time      the original's bytes, its output's, and seconds since 1970
//   format, shape, axes, dtype, arrays, wells, picture      of an image
//   set        how many files an image was made from, and their bytes
//   notice     why it was only copied, or is missing
//   lossy      a restore cannot give it back; displaced: the newest tree lacks it
//   older      its earlier versions, the oldest first
// A row of the kind contents adds files, size, olderFiles and olderSize to the store in row `of`.

const ROWS_PER_PAGE = 200;
const SHOWN_VERSIONS = 3; // the others wait behind a button

const byId = (id) => document.getElementById(id);
const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);
const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);
const versionsOf = (row) => (row.older ? [...row.older, row] : [row]);
const folded = (text) => text.normalize("NFC").toLowerCase();
const numberFormat = new Intl.NumberFormat("en");
const counted = (count, noun) => `${numberFormat.format(count)} ${noun}${count === 1 ? "" : "s"}`;

// A folder that holds something shows in the paths, and needs no row.
function readRows() {
  const all = JSON.parse(byId("rows").textContent);
  byId("rows").remove();
  const filled = new Set();
  for (const row of all) {
    if (row.kind === "contents") {
      const { kind, of, ...contents } = row;
      Object.assign(all[of], contents);
    } else {
      row.folder = folderOf(row.path);
      row.key = folded(row.path);
      filled.add(row.folder);
    }
  }
  const isImplied = (row) => row.kind === "folder" && !row.older && filled.has(`${row.path}/`);
  const compare = new Intl.Collator("en", { numeric: true }).compare;
  return all
    .filter((row) => row.kind !== "contents" && !isImplied(row))
    .sort((a, b) => (a.folder === b.folder ? compare(a.path, b.path) : compare(a.folder, b.folder)));
}

function sizeText(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; bytes >= 1024; ++unit) bytes /= 1024;
  return `${bytes.toFixed(unit === 0 ? 0 : 1)} ${units[unit]}`;
}

// Characters that cannot be seen, or that turn the text around, are spelled out.
function visible(text) {
  const spelled = (c) => `\\u{${c.codePointAt(0).toString(16)}}`;
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, spelled);
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const aside = (text) => text && make("small", {}, text);
const originalSize = (row) => (row.set ? row.set[1] : row.size);
const storedSize = (row) => (row.kind === "copy" || row.kind === "store" ? row.size : row.stored);
const isImage = (row) => row.kind === "image" || row.kind === "store";

function warningOf(row) {
  if (row.kind === "missing") return `Not archived: ${row.notice}`;
  if (row.notice) return `Copied as it is: ${row.notice}`;
  return row.lossy ? "Its values are kept, but a restore cannot give the file back." : "";
}

const GROUPS = [
  { title: "All", has: () => true },
  { title: "Images", has: isImage },
  { title: "Other files", has: (row) => !isImage(row) && row.kind !== "part" },
  { title: "With older versions", has: (row) => row.older || row.olderFiles },
  { title: "Needs attention", has: warningOf, className: "attention" },
];

const ORDERS = {
  time: (a, b) => (b.time ?? 0) - (a.time ?? 0),
  size: (a, b) => (originalSize(b) ?? 0) - (originalSize(a) ?? 0),
};

function pictureOf(row, path) {
  if (row.picture) return make("img", { src: row.picture, alt: "" });
  const ending = /[^/]\.(\w{1,6})$/.exec(path)?.[1] ?? "file";
  const words = { link: "link", folder: "folder", store: row.format };
  return make("span", { className: "badge" }, words[row.kind] ?? ending);
}

function foldersOf(row) {
  const links = [];
  let prefix = "";
  for (const name of row.folder.split("/").slice(0, -1)) {
    const own = (prefix += `${name}/`);
    const onclick = (event) => {
      event.preventDefault();
      byId("filter").value = own;
      select();
    };
    links.push(make("a", { href: "#", onclick }, visible(name)), "/");
  }
  return links.length > 0 && make("small", { className: "folders" }, ...links);
}

function contentsOf(row) {
  if (row.kind === "link") return [aside(`link to ${visible(row.target)}`)];
  if (row.kind === "part") return [aside(`part of a set, ${row.format}`)];
  const axes = row.axes?.split(",") ?? [];
  const facts = [
    axes.join(axes.every((name) => name.length === 1) ? "" : ", "),
    row.dtype,
    row.format,
    row.wells && counted(row.wells, "well"),
    row.arrays && counted(row.arrays, "array"),
  ];
  return [row.shape?.join(" × "), aside(visible(facts.filter(Boolean).join(" · ")))];
}

function sizesOf(row) {
  const [original, stored] = [originalSize(row), storedSize(row)];
  const files = row.set?.[0] ?? row.files;
  const share = row.kind === "image" && original > 0 && `${Math.round((100 * stored) / original)}%`;
  return [
    original === undefined ? [] : [sizeText(original), aside(files && counted(files, "file"))],
    stored === undefined ? [] : [sizeText(stored), aside(share)],
  ];
}

function timeOf(row) {
  const date = new Date(row.time * 1000);
  if (Number.isNaN(date.getTime())) return [];
  const pair = (number) => String(number).padStart(2, "0");
  return [
    `${date.getFullYear()}-${pair(date.getMonth() + 1)}-${pair(date.getDate())}`,
    aside(`${pair(date.getHours())}:${pair(date.getMinutes())}`),
  ];
}

// `version` counts from 1, as the manifest does.
function lineOf(named, version) {
  const versions = versionsOf(named);
  const row = versions[version - 1];
  const name = visible(nameOf(named.path));
  const link = row.url ? { href: row.url } : {};
  const title = [
    row === named && foldersOf(named),
    make(row.url ? "a" : "span", { className: "name", ...link }, name),
    aside(named.older && `version ${version} of ${versions.length}`),
    aside(row.olderFiles && `with ${counted(row.olderFiles, "older version")} of its files`),
    aside(row.displaced && "no longer part of its folder"),
    warningOf(row) && make("small", { className: "notice" }, visible(warningOf(row))),
  ];
  const cells = [[pictureOf(row, named.path)], title, contentsOf(row), ...sizesOf(row), timeOf(row)];
  const className = row === named ? row.kind : "older";
  return make("tr", { className }, ...cells.map((parts) => make("td", {}, ...parts)));
}

function linesOf(named, newest = versionsOf(named).length, most = SHOWN_VERSIONS) {
  const lines = [];
  for (let version = newest; version > Math.max(0, newest - most); --version) {
    lines.push(lineOf(named, version));
  }
  if (newest > most) {
    const button = make("button", {}, counted(newest - most, "earlier version"));
    const line = make("tr", { className: "older" }, make("td"), make("td", { colSpan: 5 }, button));
    button.onclick = () => line.replaceWith(...linesOf(named, newest - most, ROWS_PER_PAGE));
    lines.push(line);
  }
  return lines;
}

const rows = readRows();
const sorted = { name: rows };
const view = { group: GROUPS[0], rows, first: 0 };

function showPage(first) {
  view.first = first;
  const shown = view.rows.slice(first, first + ROWS_PER_PAGE);
  const [from, to, all] = [first + 1, first + shown.length, view.rows.length];
  byId("list").replaceChildren(...shown.flatMap((row) => linesOf(row)));
  byId("position").textContent =
    all === 0
      ? "Nothing to show"
      : `${numberFormat.format(from)} to ${numberFormat.format(to)} of ${numberFormat.format(all)}`;
  byId("previous").disabled = first === 0;
  byId("next").disabled = to === all;
  byId("previous").hidden = byId("next").hidden = all <= ROWS_PER_PAGE;
}

// Each word must be within the path, or be the format or the type.
function select() {
  const words = folded(byId("filter").value).split(/[\s*]+/).filter(Boolean);
  const fits = (row, word) =>
    row.key.includes(word) || word === row.dtype || row.format?.split(" ").includes(word);
  const order = byId("order").value;
  sorted[order] ??= [...rows].sort(ORDERS[order]);
  const found = sorted[order].filter((row) => words.every((word) => fits(row, word)));
  for (const group of GROUPS) {
    const own = found.filter(group.has);
    group.button.textContent = `${group.title} ${numberFormat.format(own.length)}`;
    group.button.setAttribute("aria-pressed", group === view.group);
    if (group === view.group) view.rows = own;
  }
  showPage(0);
}

function showTotals() {
  const versions = rows.flatMap(versionsOf);
  const sum = (amount) => versions.reduce((total, row) => total + (amount(row) ?? 0), 0);
  const inStores = sum((row) => row.olderSize);
  const files = rows.reduce((total, row) => total + (row.files ?? Number("size" in row)), 0);
  const totals = {
    Files: numberFormat.format(files),
    Images: numberFormat.format(rows.filter(isImage).length),
    Originals: sizeText(sum((row) => row.size) + inStores),
    Stored: sizeText(sum(storedSize) + inStores),
  };
  for (const [title, value] of Object.entries(totals)) {
    byId("totals").append(make("div", {}, make("dt", {}, title), make("dd", {}, value)));
  }
}

// The vault does not know its own name, which changes when it is moved.
function showTitle() {
  const name = location.pathname.split("/").at(-2);
  try {
    document.title = visible(decodeURIComponent(name)) || document.title;
  } catch {
    document.title = name; // which is not UTF-8
  }
  document.querySelector("h1").textContent = document.title;
}

function addControls() {
  for (const group of GROUPS) {
    const onclick = () => {
      view.group = group;
      select();
    };
    const hidden = !rows.some(group.has);
    group.button = make("button", { className: group.className ?? "", hidden, onclick });
    byId("groups").append(group.button);
  }
  const turn = (pages) => () => {
    showPage(view.first + pages * ROWS_PER_PAGE);
    scrollTo(0, 0);
  };
  byId("previous").onclick = turn(-1);
  byId("next").onclick = turn(1);
  byId("filter").addEventListener("input", select);
  byId("order").addEventListener("change", select);
}

showTitle();
showTotals();
addControls();
select();
