#!/usr/bin/env bash
# Writes RUN_DIR/nginx.conf or RUN_DIR/apache.conf: a web server on 127.0.0.1 that serves the
# shipped site from the sockets RUN_DIR/tidings-1.sock to tidings-4.sock.
#
#   PORT=8080 TLS_PORT=8443 BASE_PATH=/live scripts/web-config.sh nginx|apache RUN_DIR
#
# Start it in the foreground, with RUN_DIR an absolute path:
#
#   nginx -p RUN_DIR -c nginx.conf -e nginx-error.log
#   apache2 -d RUN_DIR -f apache.conf -DFOREGROUND
#
# CACHE=off spares nginx looking for each plain poll in a cache that no board uses.
#
# With PUBLIC_ADDRESS=HOST:PORT, nginx instead serves plain HTTP there, under any host name.
# PUBLIC_PAGES is then the folder of the pages, and only PUBLIC_DEMOS=on serves the demos among them.
#
# Files named RUN_DIR/nginx-extra*.conf or apache-extra*.conf are included in the site. Apache,
# when root starts it, serves as `nobody`, who must be able to reach RUN_DIR and the sockets.
set -euo pipefail

fail() {
    echo "tidings: $*" >&2
    exit 2
}

check_settings() {
    local name
    for name in PORT TLS_PORT; do
        if ! [[ ${!name} =~ ^[1-9][0-9]{0,4}$ ]] || ((${!name} > 65535)); then
            fail "$name must be a number from 1 to 65535, not '${!name}'"
        fi
    done
    [[ $PORT != "$TLS_PORT" ]] || fail "PORT and TLS_PORT are both $PORT; they must differ"
    [[ $BASE_PATH =~ ^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*$ ]] ||
        fail "the base path must look like /live, not '$BASE_PATH'"
    [[ $run_dir != *[\"\$\\*?[$'\n']* ]] ||
        fail "a web server cannot be configured with any of \" \$ \\ * ? [ in RUN_DIR: $run_dir"
}

# The folder may be one that has other uses, such as the checkout itself.
claim_names() {
    local name
    [[ ! -e .tidings-run ]] || return 0
    for name in nginx nginx-cache nginx.conf apache apache.conf www problems tls.key tls.crt; do
        [[ ! -e $name ]] || fail "$run_dir/$name would be overwritten; choose another RUN_DIR"
    done
    touch .tidings-run
}

make_certificate() {
    [[ -s tls.key ]] && openssl x509 -checkend 86400 -in tls.crt &>/dev/null && return
    local output
    output=$(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 825 \
        -subj /CN=localhost -addext basicConstraints=critical,CA:FALSE \
        -addext 'subjectAltName=DNS:localhost,IP:127.0.0.1' \
        -keyout tls.key -out tls.crt 2>&1) || fail "cannot make a certificate: $output"
}

# Prints a shipped file with each FROM replaced by its TO: fill FILE FROM TO [FROM TO]...
fill() {
    local text
    text=$(<"$1")
    shift
    while (($#)); do
        text=${text//"$1"/"$2"}
        shift 2
    done
    printf '%s\n' "$text"
}

# Prints a shipped file with the installed paths turned into those of the run folder.
relocate() {
    fill "$1" /live "$BASE_PATH" /etc/tidings/ "" /var/log/nginx/tidings.log nginx-failures.log \
        /usr/share/tidings/ "$folder_prefix" /run/tidings/ "$folder_prefix" \
        /run/tidings-cache nginx-cache "${@:2}" |
        # At the root, the redirect that adds a slash to the base path has nothing to match.
        sed '/^location =  {/,/}/d; /^RedirectMatch 301 "^\$"/d'
}

write_nginx() {
    local file folder_prefix="" user="" descriptors workers
    mkdir -p nginx/parts
    for file in "$shipped"/{http,server,demos,parts/*}.conf; do
        relocate "$file" >"nginx/${file#"$shipped"/}"
    done
    [[ ${CACHE:-on} != off ]] || echo 'fastcgi_cache off;' >nginx/parts/cache.conf
    ln -sfn "${PUBLIC_PAGES:-$shipped/www}" www

    # Root's workers would become `nobody`, who cannot enter a private home folder.
    ((EUID != 0)) || user="user root;"
    [[ -z $user || -z $PUBLIC_ADDRESS ]] || user="user nobody $(id -gn nobody);"
    descriptors=$(ulimit -Hn)
    [[ $descriptors != unlimited ]] && ((descriptors < 32768)) || descriptors=32768
    # Enough workers for 10,000 waiting clients, though they are not spread quite evenly.
    workers=$((30000 / descriptors + 1))
    ((workers >= $(nproc))) || workers=$(nproc)

    relocate "$shipped/standalone.conf" @USER@ "$user" @WORKERS@ "$workers" \
        @DESCRIPTORS@ "$descriptors" @CONNECTIONS@ $((descriptors - 32)) \
        @PORT@ "$PORT" @TLS_PORT@ "$TLS_PORT" @RUN_DIR@ "$run_dir" >nginx.conf
    [[ -z $PUBLIC_ADDRESS ]] || make_nginx_public
}

make_nginx_public() {
    local demos=""
    [[ ${PUBLIC_DEMOS:-} != on ]] || demos="include nginx/demos.conf;"
    sed -i '/# Loopback only/,$d' nginx.conf
    cat >>nginx.conf <<TEXT
    server {
        listen $PUBLIC_ADDRESS backlog=65535;
        include nginx/server.conf;
        $demos
        location "" { include nginx/parts/no-logs.conf; }
    }
}
TEXT
}

write_apache() {
    local folder_prefix=$run_dir/
    mkdir -p apache
    relocate "$shipped/apache/site.conf" >apache/site.conf
    relocate "$shipped/apache/demos.conf" >apache/demos.conf
    # Copies, because Apache's user may not be able to read the checkout.
    rm -rf www problems
    cp -r "$shipped/www" "$shipped/apache/problems" .
    chmod -R a+rX www problems
    relocate "$shipped/apache/standalone.conf" @PORT@ "$PORT" @TLS_PORT@ "$TLS_PORT" >apache.conf
}

[[ $# == 2 && $1 =~ ^(nginx|apache)$ ]] || fail "usage: $0 nginx|apache RUN_DIR"
PORT=${PORT:-8080}
TLS_PORT=${TLS_PORT:-8443}
PUBLIC_ADDRESS=${PUBLIC_ADDRESS:-}
BASE_PATH=${BASE_PATH:-}
BASE_PATH=${BASE_PATH%/}
shipped=$(realpath "$(dirname "$0")/../nginx")
run_dir=$(realpath -m -- "$2")

check_settings
mkdir -p "$run_dir"
cd "$run_dir"
claim_names
[[ -n $PUBLIC_ADDRESS ]] || make_certificate
"write_$1"
