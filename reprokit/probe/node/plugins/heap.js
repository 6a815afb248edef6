'use strict';
// Publishes `js_buffers`: the bytes of Buffers and typed arrays, which JavaScript objects keep outside V8's heap.

function start(board) {
  board.readers.push(() => ({ js_buffers: process.memoryUsage().arrayBuffers }));
}

module.exports = { start };
