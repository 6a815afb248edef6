'use strict';
// Notes the lines whose tensors, or whose JavaScript objects, stayed alive over a stretch of the script.
// Options: `what`, which is "tensors" or "heap", and `counter`, `start` and `stop` as in the Python plugin.

const path = require('path');
const { fileURLToPath } = require('url');
const { now } = require('../board');
const { HOOK } = require('../counting');
const { KeeperSearch } = require('./keeper');

const MOST = 8;
const MOST_MS = 5000;
const FEWEST_STEPS = 5;
const FOLDER = process.cwd() + path.sep;

/** `FILE:LINE` for one of the case's own files. */
function caseLine(url, line) {
  const file = url && url.startsWith('file:') ? fileURLToPath(url) : url;
  return file && file.startsWith(FOLDER) && !file.includes('node_modules') ? `${file.slice(FOLDER.length)}:${line}` : null;
}

function callingLine() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, sites) => sites, stackTraceLimit: 60 });
  const sites = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return sites.map((site) => caseLine(site.getFileName(), site.getLineNumber())).find(Boolean) || null;
}

/** Each of these begins a trace, and returns the function that ends it with a list of what is alive. */
function traceTensors() {
  const engine = global._tfengine;
  const alive = new Map();
  const track = engine.trackTensor ? 'trackTensor' : 'incRef';
  const [tracked, disposed] = [engine[track], engine.disposeTensor];
  engine[track] = function (tensor, ...rest) {
    const before = engine.state.numBytes;
    const result = tracked.call(this, tensor, ...rest);
    if (tensor.id !== undefined) alive.set(tensor.id, { line: callingLine(), bytes: engine.state.numBytes - before });
    return result;
  };
  engine.disposeTensor = function (tensor) {
    alive.delete(tensor.id);
    return disposed.call(this, tensor);
  };
  return () => {
    Object.assign(engine, { [track]: tracked, disposeTensor: disposed });
    return [...alive.values()].map((tensor) => ({ ...tensor, count: 1 }));
  };
}

function traceHeap() {
  const session = new (require('inspector').Session)();
  session.connect();
  session.post('HeapProfiler.startSampling', { samplingInterval: 4096 });
  return () => {
    const found = [];
    function walk({ callFrame, selfSize, children }, outer) {
      // V8 gives the line on which the function begins, not that of the allocation.
      const line = caseLine(callFrame.url, callFrame.lineNumber + 1);
      const place = line ? { line, function: callFrame.functionName || null } : outer;
      if (selfSize) found.push({ ...place, bytes: selfSize });
      children.forEach((child) => walk(child, place));
    }
    // A session of this thread answers at once.
    session.post('HeapProfiler.stopSampling', (error, result) => error || walk(result.profile.head, { line: null }));
    session.disconnect();
    return found;
  };
}

function largest(allocations) {
  const byLine = new Map();
  for (const each of allocations) {
    const sum = byLine.get(each.line);
    if (!sum) byLine.set(each.line, { ...each });
    else Object.assign(sum, { bytes: sum.bytes + each.bytes, count: sum.count && sum.count + each.count });
  }
  return [...byLine.values()].sort((a, b) => b.bytes - a.bytes).slice(0, MOST);
}

function start(board, { what, counter, start: from, stop, in_children: inChildren }) {
  const isServed = /^route_/.test(counter);
  if (isServed && board.isMain === Boolean(inChildren)) return;
  const launched = now();
  const position = () => {
    if (!counter) return (now() - launched) / 1000;
    if (isServed) return board.told(counter);
    return global[HOOK].all.filter((each) => each.key === counter).reduce((sum, each) => sum + each.passes, 0);
  };
  let trace = null;
  let search = null;
  let isDone = false;

  function advance(hasEnded) {
    if (isDone || position() < from) return {};
    if (isServed && what === 'heap') search = search || new KeeperSearch();
    if (!trace) trace = { end: what === 'tensors' ? traceTensors() : traceHeap(), began: position(), time: now() };
    const span = position() - trace.began;
    const isSlow = now() - trace.time > MOST_MS && (!counter || span >= FEWEST_STEPS);
    isDone = hasEnded || isSlow || span >= (stop - from) / 2;
    if (search) search.advance(isDone);
    if (isDone) board.note('js-trace', { span, lines: largest(trace.end()), keeper: search && search.keeper });
    return {};
  }

  board.readers.push(() => advance(false));
  board.atEnd.push(() => advance(true));
}

module.exports = { start };
