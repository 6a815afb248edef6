'use strict';
// Counts the passes of loops. A pass costs one subtraction; our code runs about every 5 ms.

const { isNativeError } = require('util').types;
const { now } = require('./board');

const HOOK = '__reprokit__';
const CHUNK_MS = 5;
const LARGEST_CHUNK = 1 << 22;
const MOST_PUBLISHED = 32;
const STILL = new Int32Array(new SharedArrayBuffer(4));

class Counter {
  constructor(board, key, facts, pause) {
    /** The passes left in this chunk. The script runs `--counter.left < 0 && counter.refill()`. */
    this.left = 0;
    this.key = key;
    this.facts = facts;
    this.lastActive = 0;
    this._board = board;
    this._pause = pause;
    this._granted = 0;
    this._size = 0;
  }

  /** The passes begun. */
  get passes() {
    return this._granted - this.left;
  }

  refill() {
    if (this._pause) Atomics.wait(STILL, 0, 0, this.lastActive + this._size * this._pause - now());
    const time = now();
    const isFirst = this._size === 0;
    const fitting = Math.floor((this._size * CHUNK_MS) / Math.max(time - this.lastActive, 1e-6));
    this._size = Math.max(1, Math.min(fitting, 2 * this._size, LARGEST_CHUNK)) | 0;
    this.lastActive = time;
    this._granted += this._size;
    this.left += this._size;
    if (isFirst) this._board.note('loop', { key: this.key, ...this.facts });
    if (isFirst || time >= this._board.due) this._board.publish();
  }

  tick() {
    if (--this.left < 0) this.refill();
  }
}

/** What the rewritten script calls. It finds this object as a hidden global. */
class Counters {
  constructor(board, lengthening) {
    this.lengthening = lengthening;
    this.all = [];
    this.file = '';
    this._caught = new Map();
    this._board = board;
    board.readers.push(() => this._read());
  }

  /** Makes a counter. The facts go into a note when it first counts. */
  add(key, facts = {}) {
    const counter = new Counter(this._board, key, facts, this.lengthening.pauseFor(key));
    this.all.push(counter);
    return counter;
  }

  /** As in agent/handlers.py, a note goes out each time that a count has doubled. */
  caught(line, error) {
    const type = isNativeError(error) ? error.name : 'Error';
    const times = (this._caught.get(`${line} ${type}`) || 0) + 1;
    this._caught.set(`${line} ${type}`, times);
    if (!(times & (times - 1))) this._board.note('caught', { line: `${this.file}:${line}`, type, times });
  }

  _read() {
    const active = this.all.filter((counter) => counter.lastActive);
    if (active.length > MOST_PUBLISHED) active.sort((a, b) => b.lastActive - a.lastActive);
    const values = {};
    for (const counter of active.slice(0, MOST_PUBLISHED)) values[counter.key] = counter.passes;
    return values;
  }
}

module.exports = { Counters, HOOK };
