#!/usr/bin/env bash
# Converts one large array as a Slurm job array, completes it, and verifies it as a second array.
#   slurm_array.sh JOBS SRC DST [SOURCE OPTIONS]
# Run it again after a failure: each job goes on where it stopped.
#SBATCH --cpus-per-task=8 --mem=4G --time=4:00:00
set -euo pipefail

# Slurm runs this script again for each step.
case ${1:-} in
part) exec dicer convert "${@:3}" --part "$SLURM_ARRAY_TASK_ID/$2" ;;
finish) exec dicer convert "${@:3}" --finish ;;
verify) exec dicer verify "${@:3}" --strict --part "$SLURM_ARRAY_TASK_ID/$2" ;;
esac

last=$((${1:?usage: slurm_array.sh JOBS SRC DST [SOURCE OPTIONS]} - 1))
parts=$(sbatch --parsable --array="0-$last" "$0" part "$@")
finish=$(sbatch --parsable --dependency="afterok:${parts%%;*}" "$0" finish "$@")
sbatch --array="0-$last" --dependency="afterok:${finish%%;*}" "$0" verify "$@"
