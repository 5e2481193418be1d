# An agent runs this before a tool call, with the call on stdin. It waits for
# magi's answer: an empty line lets the call go ahead, and any other refuses it.
dir=${0%/*}
trap 'rm -f "$dir/$$.call" "$dir/$$.answer"' EXIT
answer="magi could not be asked about this call."
if cat >"$dir/$$.call" && mkfifo "$dir/$$.answer" && [ -p "$dir/calls" ]; then
	{ echo $$ >"$dir/calls" && read -r line <&3 && answer=$line; } 3<>"$dir/$$.answer"
fi
[ -z "$answer" ] && exit 0
printf '%s\n' "$answer" >&2
exit 2
