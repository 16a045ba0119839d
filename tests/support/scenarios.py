"""A scenario that uses nearly every key."""

EVERYTHING = r"""
name = "gzip level"
tag = ["nightly", "two words"]
require = ["p99<50ms", "errors<1%"]

[vars]
level = 1
word = "a b"

[[request]]
name = "item"
url = "http://127.0.0.1:8080/items/{{zipf 1 1000}}"
weight = 9
headers = ["Accept-Encoding: gzip", "Authorization: Bearer {{env TOKEN}}"]
cookie = ["theme={{env THEME}}"]
expect_body = " padded "

[[request]]
name = "order"
method = "POST"
url = "http://127.0.0.1:8080/orders"
body = "--edge\r\nno\u00a0break {{data user}}\r\n--edge--\r\n"
data_file = "users.csv"
expect_status = [200, 201]
weight = 0.5
templates = true

[[request]]
url = "http://127.0.0.1:8080/upload"
method = "PURGE"
body_file = "big.bin"
templates = false

[load]
warmup = "2s"
arrival = "poisson"
seed = 7
stages = [
    { ramp = [100, 2000], duration = "10s", name = "climb" },
    { rate = 2000.5, duration = "20s", arrival = "constant" },
]

[connection]
timeout = "5s"
connections = 200
no_keepalive = true
insecure = true
cacert = "ca.pem"
cert = "me.pem"
key = "me.key"
sni = "shop.test"
tls_version = "1.3"
ciphers = "HIGH"
connect_to = "127.0.0.1:8081"
bind = "127.0.0.1"
socket_buffer = 65536

[engine]
workers = 2
transport = "aiohttp"
pin = "0,1"
pacing = "gentle"
split_header = "X-Backend"
raw = true

[server]
command = ["nginx", "-c", "{{file nginx.conf.in}}", "it's spaced", ""]
port = 8080
startup_timeout = "3s"
restart = false

[experiment]
repeat = 5
order = "fixed"
cooldown = "0s"
rank_by = "p99"
variants = [
    { name = "fast", vars = { level = 1 } },
    { name = "small", vars = { level = 9 }, connection = { timeout = "1s" } },
]
"""
