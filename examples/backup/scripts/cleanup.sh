# Removes the file ARCHIVE, and what a killed archive.sh left of it.
set -eu
rm -f -- "$ARCHIVE" "$ARCHIVE.partial"
