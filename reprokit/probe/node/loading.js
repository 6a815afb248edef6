'use strict';
// Hands Node the rewritten text of the main script in place of the file's.
//
// Node's loaders read a script through `fs`. Answering that one read adds no frame to the script's stack
// and, unlike a loader hook, starts no thread whose memory would count as the script's.

const fs = require('fs');
const Module = require('module');
const os = require('os');
const path = require('path');
const { pathToFileURL } = require('url');
const { asWritten, rewrite } = require('./rewriting');

function rewriteMainScript(board, counters, tools) {
  const main = fs.realpathSync(Module._resolveFilename(path.resolve(process.argv[1]), null, true));
  const source = fs.readFileSync(main, 'utf8').replace(/^\ufeff/, '');
  let rewritten;
  try {
    rewritten = rewrite(source, 'script', tools, counters.lengthening.loop);
  } catch (error) {
    rewritten = rewrite(source, 'module', tools, counters.lengthening.loop);
  }
  if (!rewritten.counters.length) return;
  const file = path.relative(fs.realpathSync('.'), main);
  counters.file = file;
  for (const [key, facts] of rewritten.counters) counters[key] = counters.add(key, { ...facts, file });
  serve(main, rewritten.text);
  showFunctionsAsWritten();
}

/** For libraries that compile a function from its text, or send it elsewhere. */
function showFunctionsAsWritten() {
  const plain = Function.prototype.toString;
  const { toString } = {
    toString() {
      return asWritten(Reflect.apply(plain, this === toString ? plain : this, []));
    },
  };
  Function.prototype.toString = toString;
}

function serve(main, text) {
  const url = pathToFileURL(main).href;
  const { readFileSync } = fs;
  const { readFile } = fs.promises;
  const isMain = (file) => file === main || (file instanceof URL && file.href === url);
  const stopRedirecting = parseInt(process.versions.node, 10) < 18 ? redirectOpening(main, answer) : () => {};

  function answer(encoding) {
    fs.readFileSync = readFileSync;
    fs.promises.readFile = readFile;
    stopRedirecting();
    return encoding ? text : Buffer.from(text);
  }

  fs.readFileSync = (file, options) => (isMain(file) ? answer(options) : readFileSync(file, options));
  fs.promises.readFile = async (file, options) => (isMain(file) ? answer(options) : readFile(file, options));
}

/** Before Node 18 the ES module loader keeps its own `readFile`, so it is given another file to open. */
function redirectOpening(main, answer) {
  const binding = process.binding('fs');
  const originals = { open: binding.open, openFileHandle: binding.openFileHandle };
  for (const [name, open] of Object.entries(originals)) {
    binding[name] = (file, ...rest) => open.call(binding, file === main ? namelessFile(answer()) : file, ...rest);
  }
  return () => Object.assign(binding, originals);
}

function namelessFile(content) {
  const name = path.join(os.tmpdir(), `reprokit-${process.pid}.mjs`);
  fs.writeFileSync(name, content, { flag: 'wx' });
  const descriptor = fs.openSync(name, 'r');
  fs.unlinkSync(name);
  return `/proc/self/fd/${descriptor}`;
}

module.exports = { rewriteMainScript };
