'use strict';
// Hands Node the rewritten text of the main script in place of the file's.

const fs = require('fs');
const Module = require('module');
const path = require('path');
const { fileURLToPath } = require('url');
const { rewrite } = require('./rewriting');

function rewriteMainScript(board, counters, tools) {
  const main = fs.realpathSync(Module._resolveFilename(path.resolve(process.argv[1]), null, true));
  const source = fs.readFileSync(main, 'utf8').replace(/^\ufeff/, '');
  let rewritten;
  try {
    rewritten = rewrite(source, 'script', tools);
  } catch (error) {
    rewritten = rewrite(source, 'module', tools);
  }
  if (!rewritten.counters.length) return;
  for (const [key, facts] of rewritten.counters) counters[key] = counters.add(key, facts);
  serve(main, rewritten.text);
}

/** Node's CommonJS loader reads a file through `fs`. Answering that read adds no frame to the script's stack. */
function serve(main, text) {
  const readFileSync = fs.readFileSync;
  fs.readFileSync = function (file, ...rest) {
    if (file !== main) return readFileSync.call(this, file, ...rest);
    fs.readFileSync = readFileSync;
    return text;
  };
}

module.exports = { rewriteMainScript };
