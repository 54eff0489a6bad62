# Archives the folder SOURCE as the file ARCHIVE, then prunes its neighbours.
set -eu
folder=${ARCHIVE%/*}
mkdir -p "$folder"

# An archive has its name only once it is whole.
trap 'rm -f -- "$ARCHIVE.partial"' EXIT
tar -czf - --exclude=./.backups -C "$SOURCE" . >"$ARCHIVE.partial"
sync "$ARCHIVE.partial"
mv -- "$ARCHIVE.partial" "$ARCHIVE"

# Each name carries its own retention, so a short one cannot cut a longer one short.
for file in "$folder"/*.keep*d.tar.gz; do
	days=${file##*.keep}
	days=${days%d.tar.gz}
	case $days in '' | 0* | *[!0-9]*) continue ;; esac
	# Another Job may have pruned it first.
	find "$file" -prune -type f -mtime "+$((days - 1))" -exec rm -f -- {} + || [ ! -e "$file" ]
done
