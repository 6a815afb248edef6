'use strict';
// Notes which malloc is loaded. One that is preloaded comes before glibc's, and so takes over.

const { readFileSync } = require('fs');

function start(board) {
  const maps = readFileSync('/proc/self/maps', 'utf8');
  board.note('allocator', { name: ['tcmalloc', 'jemalloc'].find((name) => maps.includes(`lib${name}`)) || 'glibc' });
}

module.exports = { start };
