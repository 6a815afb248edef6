'use strict';
// Notes the function that calls `process.exit`, unless that is the script's own.

const { basename } = require('path');

function start(board) {
  const exit = process.exit;
  process.exit = function (...words) {
    const caller = String(new Error().stack).split('\n')[2] || '';
    const isOwn = caller.includes(`/${basename(process.argv[1])}:`) && !caller.includes('/node_modules/');
    if (!isOwn) board.note('exit', { function: (/at (?:\S*\.)?(\w+) /.exec(caller) || [])[1] });
    return exit.apply(this, words);
  };
}

module.exports = { start };
