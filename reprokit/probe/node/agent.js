'use strict';
// `node --require agent.js SCRIPT ARGS...` runs a script as `node SCRIPT ARGS...` would, and counts its steps.

const { openSync } = require('fs');
const { isMainThread } = require('worker_threads');

function takeVariable(name) {
  const value = process.env[name];
  delete process.env[name];
  return value;
}

/** Children and workers inherit `execArgv`, and must not load the agent again. */
function leaveExecArgv() {
  const place = process.execArgv.findIndex((word, index) => {
    return process.execArgv[index - 1] === '--require' && word.endsWith('agent.js');
  });
  if (place > 0) process.execArgv.splice(place - 1, 2);
}

function start() {
  const loadedBefore = new Set(Object.keys(require.cache).filter((loaded) => loaded !== __filename));
  const { Board } = require('./board');
  const { Counters, HOOK } = require('./counting');
  const { watchTensors, watchHeap } = require('./gauges');
  const { Lengthening } = require('./lengthening');
  const { rewriteMainScript } = require('./loading');

  // A server's workers are told by its main process where the channels are.
  const parents = JSON.parse(takeVariable('REPROKIT_FOLLOW') || 'null');
  const board = parents
    ? new Board(openSync(parents[0], 'r+'), openSync(parents[1], 'a'), false)
    : new Board(takeVariable('REPROKIT_BOARD_FD'), takeVariable('REPROKIT_NOTES_FD'));
  const options = JSON.parse(takeVariable('REPROKIT_AGENT') || '{}');
  const tools = takeVariable('REPROKIT_NODE_TOOLS');
  leaveExecArgv();

  const counters = new Counters(board, new Lengthening(board, options.lengthen || {}));
  Object.defineProperty(global, HOOK, { value: counters });
  watchHeap(board);
  if (options.transcript) board.attempt(() => require('./transcript').keepTranscript(board, options.transcript));
  watchTensors(board, counters);
  // A plugin exports `start(board, options)`, as a Python one does: see agent/plugins/__init__.py.
  for (const [name, pluginOptions] of Object.entries(options.plugins || {})) {
    board.attempt(() => require(`./plugins/${name}`).start(board, pluginOptions, options));
  }
  // A server's steps are its requests.
  if (!(options.plugins || {}).serving) board.attempt(() => rewriteMainScript(board, counters, tools));

  for (const loaded of Object.keys(require.cache)) if (!loadedBefore.has(loaded)) delete require.cache[loaded];

  // The timer serves scripts that are driven by events. It does not keep the process alive.
  setInterval(() => board.publish(), 50).unref();
  process.on('exit', () => board.end());
  board.publish();
}

if (isMainThread) start();
