'use strict';
// Notes which lines of the script write what. See agent/transcript.py.

const ROOM = 96 * 1024;
const BYTES_OF_A_NOTE = 100;

function scriptLines() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 40;
  const frames = String(new Error().stack).split('\n');
  Error.stackTraceLimit = limit;
  const own = frames.map((frame) => frame.split(`${process.argv[1]}:`)[1]).filter(Boolean);
  return own.map((place) => parseInt(place, 10));
}

function keepTranscript(board, options) {
  let used = 0;
  board.note('transcript', { modules: [] });
  board.atEnd.push(() => board.note('did', { what: 'end' }));
  for (const what of options.output ? ['stdout', 'stderr'] : []) {
    const plain = process[what].write;
    function write(text, ...rest) {
      if (used <= ROOM) {
        used += text.length + BYTES_OF_A_NOTE;
        const note = () => (used > ROOM ? { what: 'cut' } : { what, lines: scriptLines(), text: String(text) });
        board.attempt(() => board.note('did', note()));
      }
      return plain.call(this, text, ...rest);
    }
    Object.defineProperty(process[what], 'write', { value: write, writable: true, configurable: true });
  }
}

module.exports = { keepTranscript };
