#!/usr/bin/env bats
# URLs, tarballs, directories and git trees.
load helpers

setup() { common_setup; }
teardown() { stop_server; }

# Take the source, and run no container: the image has no such compiler.
take() {
	exits 3 dm --cc gcc-1 --variant default --lto off debian:13 "$@" >/dev/null 2>&1
}

identity() {
	take "$@" && json .source.sha256
}

snapshot() {
	(cd "$XDG_CACHE_HOME"/dm/sources/* && find . ! -type d | LC_ALL=C sort | paste -sd ' ')
}

# Where rpm is installed, podman asks it for its own version, and rpm makes a database.
nothing_is_left() {
	same "$(find "$XDG_CACHE_HOME/dm" "$HOME" -mindepth 2 ! -path '*/.rpmdb/*')" ""
}

make_kernel_tree() {
	rm src/HEAD src/PERF-VERSION-FILE
	printf 'VERSION = 6\nPATCHLEVEL = 1\nSUBLEVEL = 9\nEXTRAVERSION = -rc2\n' >src/Makefile
	mkdir -p src/drivers src/tools/lib/deep
	touch src/drivers/big.c src/tools/lib/{kept.h,left.c} src/tools/lib/deep/left.h
}

commit() {
	git -C src add -A
	git -C src -c user.name=test -c user.email=test@example.com commit -qm "$1"
}

@test "identity is content: not the compression, name, top folder, time stamps or HEAD" {
	wanted=$(identity -s src)
	tar czf a.tgz src
	tar -C src --zstd -cf b .
	zip -qr c.tar.xz src
	mkdir -p x/y && cp -R src x/y/other && echo 1234 >x/y/other/HEAD
	tar --mtime=2001-01-01 --mode=go= -cJf 'd é.txz' x
	for source in a.tgz b c.tar.xz "file://$PWD/a.tgz" 'd é.txz'; do
		same "$(identity -s "$source")" "$wanted"
	done
	same "$(json .source.head)" 1234
}

@test "a changed byte, name or executable bit is another source" {
	identity -s src >sums
	cp -p src/tools/perf/plant.h stamp
	sed -i s/Nothing/nothing/ src/tools/perf/plant.h
	touch -r stamp src/tools/perf/plant.h
	identity -s src >>sums
	chmod +x src/tools/perf/plant.h
	identity -s src >>sums
	mv src/tools/perf/plant.{h,i}
	identity -s src >>sums
	same "$(sort -u sums | wc -l)" 4
}

@test "of a kernel tree, only what MANIFEST names is kept, even if that has CRLF and a BOM" {
	make_kernel_tree
	printf '\xef\xbb\xbftools/lib/*.h\r\n\r\n./tools/perf/\r\nno/such\r\n' >src/tools/perf/MANIFEST
	tar cf linux.tar src
	same "$(identity -s linux.tar)" "$(identity -s src)"
	same "$(json .source.version)" 6.1.9-rc2
	has "$(snapshot)" "./PERF-VERSION-FILE ./tools/lib/kept.h ./tools/perf/MANIFEST"
	lacks "$(snapshot)" left
	lacks "$(snapshot)" drivers
}

@test "--rev takes the commit, not the work tree, and writes nothing in the repository" {
	make_kernel_tree
	echo '*.o' >src/.gitignore
	echo 'plant.h export-ignore' >src/.gitattributes
	git init -q src
	commit one
	first=$(git -C src rev-parse HEAD)
	touch src/tools/perf/stale.o
	wanted=$(identity -s src)
	same "$(json .source.head)" "$first"
	plant plant.h '/* two */'
	commit two
	plant plant.h '/* not committed */'
	before=$(find src -type f -printf '%p %T@\n' | cksum)
	same "$(identity -s src --rev HEAD~)" "$wanted"
	same "$(json .source.head)" "$first"
	git clone -q --bare src bare
	same "$(PERF_TARBALL=bare identity --rev HEAD~)" "$wanted"
	take -s src
	has "$(json .source.head)" -dirty
	same "$(find src -type f -printf '%p %T@\n' | cksum)" "$before"
	refused 'src: there is no commit "--all"' dm -s src --rev=--all debian:13
	refused "needs a git tree" dm -s "$HOME" --rev HEAD debian:13
}

@test "an unchanged URL is downloaded once, and a replaced one again even if it is older" {
	serve
	tar czf www/p.tgz src
	first=$(identity -s "$URL/p.tgz")
	same "$(PERF_TARBALL=$URL/p.tgz identity)" "$first"
	same "$(grep -c '^GET' requests)" 1
	plant plant.h '/* new */'
	tar czf www/p.tgz src
	touch -d 2001-01-01 www/p.tgz
	[ "$(BUILD_TARBALL=$URL/p.tgz identity)" != "$first" ]
}

@test "redirects, a busy server, one that refuses HEAD, and a proxy" {
	serve
	tar czf www/p.tgz src
	touch -d 2001-01-01 www/p.tgz
	wanted=$(identity -s src)
	for way in moved busy nohead nohead; do
		same "$(identity -s "$URL/$way/p.tgz")" "$wanted"
	done
	has "$(cat requests)" "GET /busy/p.tgz 503"
	has "$(cat requests)" "GET /nohead/p.tgz 304"
	same "$(http_proxy=$URL identity -s http://perf.invalid/p.tgz)" "$wanted"
}

# serve_https NAME: serve ./www at $URL, with a certificate for the address NAME in ./cert.pem.
serve_https() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=dm \
		-addext "subjectAltName=IP:$1" -keyout key.pem -out cert.pem 2>/dev/null
	cat key.pem cert.pem >server.pem
	mkdir -p www
	tar czf www/p.tgz src
	"$BUILD/tests/tools/httpd" www requests server.pem >port 3>&- &
	SERVER=$!
	eventually test -s port
	URL=https://127.0.0.1:$(cat port)
	export no_proxy=127.0.0.1
}

# The first connection is for a HEAD request, and the others are the three tries.
@test "over https, a broken handshake and a reset stream are tried again" {
	serve_https 127.0.0.1
	export SSL_CERT_FILE=$PWD/cert.pem
	wanted=$(identity -s src)
	for fault in h r; do
		: >requests
		printf %s $fault$fault$fault >www/faults
		same "$(identity -s "$URL/$fault/p.tgz")" "$wanted"
		same "$(paste -sd ' ' requests)" "TLS $fault TLS $fault TLS $fault TLS - GET /$fault/p.tgz 200"
	done
	printf rrrr >www/faults
	refused "HTTP/2 stream" dm -s "$URL/p.tgz" debian:13
}

@test "a certificate that is not trusted, or is another host's, is refused at the first try" {
	serve_https 127.0.0.2
	SSL_CERT_FILE='' refused "$URL/p.tgz: SSL certificate" dm -s "$URL/p.tgz" debian:13
	SSL_CERT_FILE=$PWD/cert.pem refused "certificate subject name" dm -s "$URL/p.tgz" debian:13
	same "$(paste -sd ' ' requests)" "TLS - TLS - TLS - TLS -"
	nothing_is_left
}

@test "a URL's password is stored and shown nowhere" {
	serve
	tar czf www/p.tgz src
	take -s "${URL/\/\////me:hunter2@}/p.tgz"
	same "$(json .source.name)" "$URL/p.tgz"
	run ! grep -r hunter2 "$HOME" "$XDG_CACHE_HOME" dm.log
}

@test "a bad source gets one line with its name and the cause, and leaves nothing" {
	serve
	tar czf www/p.tgz src
	head -c 600 www/p.tgz >www/short.tgz
	echo '<!DOCTYPE html><html>Sign in</html>' >www/page.tgz
	touch www/empty.tgz
	tar cf - src | head -c 512 >between.tar
	tar czf www/other.tgz src/HEAD
	refused "$URL/none.tgz: The requested URL returned error: 404" dm -s "$URL/none.tgz" debian:13
	refused "$URL/cut/p.tgz: the download was cut short" dm -s "$URL/cut/p.tgz" debian:13
	refused "cut short" dm -s "$URL/short.tgz" debian:13
	refused "cut short" dm -s between.tar debian:13
	refused "page.tgz: it is an HTML page" dm -s "$URL/page.tgz" debian:13
	refused "empty.tgz: the file is empty" dm -s "$URL/empty.tgz" debian:13
	refused "other.tgz: there is no perf in it" dm -s "$URL/other.tgz" debian:13
	refused "www: there is no perf in it" dm -s www debian:13
	refused "none: No such file" dm -s none debian:13
	refused "a URL must be" dm -s gopher://127.0.0.1/p debian:13
	refused "set PERF_TARBALL" dm debian:13
	nothing_is_left
}

@test "no entry, link or .. writes outside dm's folder" {
	mkdir outside
	echo safe >outside/file
	echo planted >payload
	ln -s "$PWD/outside" link
	ln payload twin
	tar -cPf dots.tar --transform 's,^payload,../../../../work/outside/new,' src payload
	tar -cPf absolute.tar --transform "s,^payload,$PWD/outside/new," src payload
	tar -cf through.tar --transform 's,^payload,link/new,' src link payload
	tar -cPf hard.tar --transform "s,^payload,$PWD/outside/file,RS" src payload twin
	tar -cPf hard-through.tar --transform "s,^payload,link/file,RS" src link payload twin
	for archive in dots absolute through hard hard-through; do
		refused "$archive.tar: the entry" dm -s $archive.tar debian:13
	done
	same "$(ls outside) $(cat outside/file) $(stat -c %h outside/file)" "file safe 1"
	nothing_is_left
}

@test "a MANIFEST cannot reach outside its tree" {
	echo secret >secret
	ln -s "$PWD" src/tools/up
	plant MANIFEST ../secret "$PWD/secret" tools/up/secret
	take -s src
	lacks "$(snapshot)" secret
}

@test "a flipped bit in a compressed archive is refused, unless what it unpacks to is the same" {
	wanted=$(identity -s src)
	RANDOM=1
	for program in gzip xz zstd; do
		tar -cf - src | $program >good
		for _ in $(seq 12); do
			perl -0777 -pe "vec(\$_, $RANDOM % (8 * length), 1) ^= 1" good >bad.tar
			if $program -t <bad.tar 2>/dev/null; then
				same "$(identity -s bad.tar)" "$wanted"
			else
				refused "bad.tar: " dm -s bad.tar debian:13
			fi
		done
	done
	tar -cf - src | { head -c 1024 | gzip; gzip; } >two-members.tgz
	same "$(identity -s two-members.tgz) $(identity -s <(cat good))" "$wanted $wanted"
}

@test "a redirect to another file is followed, though that has the same date and size" {
	serve
	tar -cf www/one.tar src
	echo 'TABLE' >>src/tools/perf/plant.h
	tar -cf www/two.tar src
	touch -d 2001-01-01 www/*.tar
	for way in plain nohead; do
		ln -sf one.tar www/latest.tar
		take -s "$URL/$way/latest.tar"
		ln -sf two.tar www/latest.tar
		same "$(identity -s "$URL/$way/latest.tar")" "$(identity -s src)"
	done
}

@test "a tree that is being edited is taken as it was at one moment, or refused" {
	mkdir src/tools/perf/middle
	(cd src/tools/perf/middle && touch {1..2000})
	perl -e 'for (;;) { $n++; for my $name (@ARGV) { open my $f, ">", $name; print $f $n } }' \
		src/tools/perf/{a,z} 3>&- &
	# shellcheck disable=SC2034 # the teardown stops it
	SERVER=$!
	eventually test -e src/tools/perf/z
	refused "its files kept changing while they were copied" dm -s src debian:13
}
