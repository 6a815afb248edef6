'use strict';
// For a server: follows it into its workers, and collects their garbage often.

const childProcess = require('child_process');
const v8 = require('v8');
const vm = require('vm');
const { now } = require('../board');

const TIME_SHARE = 1 / 5;
const LEAST_GARBAGE = 256 * 1024;

/** V8 can put off a full collection for many thousands of requests, which looks like a leak. */
function keepCollecting(board) {
  v8.setFlagsFromString('--expose-gc');
  const collect = vm.runInNewContext('gc');
  let due = 0;
  let alive = 0;
  board.readers.unshift(() => {
    const began = now();
    if (began >= due && v8.getHeapStatistics().used_heap_size > alive + LEAST_GARBAGE) {
      collect();
      due = began + (now() - began) / TIME_SHARE;
      alive = v8.getHeapStatistics().used_heap_size;
    }
    return {};
  });
}

/** `cluster` starts each worker this way, with all three arguments. */
function followForks(board, agentOptions) {
  const { fork } = childProcess;
  childProcess.fork = (...given) => {
    const [file, args, options] = given;
    if (!options || !options.env || !options.env.NODE_UNIQUE_ID) return fork(...given);
    const env = { REPROKIT_FOLLOW: JSON.stringify(board.channels), REPROKIT_AGENT: JSON.stringify(agentOptions) };
    const execArgv = ['--require', require.resolve('../agent'), ...(options.execArgv || [])];
    return fork(file, args, { ...options, execArgv, env: { ...options.env, ...env } });
  };
}

function start(board, options, agentOptions) {
  keepCollecting(board);
  followForks(board, agentOptions);
}

module.exports = { start };
