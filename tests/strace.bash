# shellcheck shell=bash
# with_strace COMMAND...: dm's traced make runs under "strace -f" too. Both records go to ./traced.
with_strace() {
	mkdir -m 777 traced
	cp "$(XDG_CACHE_HOME=$KEPT "$TOP/scripts/debian-file" dm debian:13 strace /usr/bin/strace)" traced
	cat >traced/env <<-'EOF'
		#!/bin/sh
		[ "$3" = /tmp/work/dm/tracer ] || exec /usr/bin/env "$@"
		/traced/strace -f -y -qq -s 4096 -e trace=%file,%process,getdents64 -e signal=none -e verbose=none \
			-o /tmp/strace /usr/bin/env "$@" && cp /tmp/strace /traced/calls && cp /tmp/work/dm/events /traced
	EOF
	engine_with "--volume=$PWD/traced:/traced:z" "--volume=$PWD/traced/env:/usr/local/bin/env:z"
	chmod +x traced/{env,strace}
	"$@"
}
