// A server that stands still 0.9 s after its first request, and for /stall: KIND PORT [FILE].
// The monotonic times at which the stall began and ended are added to FILE.
const fs = require("fs");
const http = require("http");

const [kind, port, log] = process.argv.slice(2);
const now = () => Number(process.hrtime.bigint()) / 1e9;
let due = null;

function rebuildIndex() {
  const until = Date.now() + 1000;
  let sum = 0;
  while (Date.now() < until) for (let i = 0; i < 1e5; i++) sum ^= i;
  return sum;
}

function refreshPrices() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
}

function answer(request, reply) {
  const start = now();
  due ??= start + 0.9;
  if (start >= due || request.url === "/stall") {
    (kind === "blocks" ? refreshPrices : rebuildIndex)();
    due = Infinity;
    if (log) fs.appendFileSync(log, `${start} ${now()} ${process.pid}\n`);
  }
  reply.end("ok", () => request.url === "/exit" && process.exit());
}

http.createServer(answer).listen(Number(port), "127.0.0.1");
