// Linking this is the check: see CMakeLists.txt.
int main() { return 0; }
