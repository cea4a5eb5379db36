echo draft > result.txt
echo "a warning" >&2
echo Done.
