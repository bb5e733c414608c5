// Derives keys on libuv's threads and in a worker, between timers and writes to a file.
const crypto = require("crypto");
const fs = require("fs/promises");
const { once } = require("events");
const { setTimeout } = require("timers/promises");
const { promisify } = require("util");
const { Worker, isMainThread, parentPort } = require("worker_threads");

async function main() {
  const worker = new Worker(__filename);
  let key = "seed";
  for (let round = 0; round < 60; round++) {
    worker.postMessage(key);
    const [[salt], derived] = await Promise.all([
      once(worker, "message"),
      promisify(crypto.pbkdf2)(key, "salt", 50000, 16, "sha512"),
      setTimeout(2),
    ]);
    key = salt + derived.toString("hex");
    await fs.appendFile("keys", key + "\n");
  }
  await worker.terminate();
  console.log(await fs.readFile("keys", "utf8"));
}

if (isMainThread) main();
else
  parentPort.on("message", (key) =>
    parentPort.postMessage(crypto.scryptSync(key, "salt", 8, { N: 4096 }).toString("hex")),
  );
