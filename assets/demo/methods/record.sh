#!/bin/sh
# A command method: the input arrives as JSON on stdin, and whatever is printed is its output.
set -eu
cat >>"$1"
echo "Written to $1 for $LOUPE_ACTOR"
