'use strict';
// The two ways out of the case: the board, for counters, and notes, for everything else.

const { readSync, writeSync } = require('fs');

// Routine publishes come as often as they can while taking 1 part in 200 of the time, within these bounds.
const SHORTEST_INTERVAL_MS = 4;
const LONGEST_INTERVAL_MS = 50;
const TIME_SHARE = 1 / 200;
const MOST_KEYS = 64;
const MOST_BYTES = 4096;
// The main process writes at the start of the board's file, a child in the slot that its id gives, and the supervisor last.
const CHILD_SLOTS = 512;
const MOST_NOTE_BYTES = 256 * 1024;

const hrtime = process.hrtime;

/** Milliseconds, by a clock that fake timers installed later do not touch. */
function now() {
  const [seconds, nanoseconds] = hrtime();
  return seconds * 1e3 + nanoseconds / 1e6;
}

class Board {
  constructor(boardDescriptor, notesDescriptor, isMain = true) {
    this.isMain = isMain;
    /** Functions that are called at each publish and return counters by name. */
    this.readers = [];
    /** Functions that are called when the script ends. */
    this.atEnd = [];
    /** When the next routine publish is due. */
    this.due = 0;
    this._board = Number(boardDescriptor);
    this._notes = Number(notesDescriptor);
    this._noteBytes = 0;
    this._ended = false;
    this._lastCost = 0;
  }

  publish() {
    const began = now();
    const values = { pid: this.isMain ? NaN : process.pid, ended: this._ended ? 1 : NaN };
    this.readers = this.readers.filter((reader) => this.attempt(() => Object.assign(values, reader())));
    const pairs = Object.keys(values)
      .filter((name) => Number.isFinite(values[name]))
      .slice(0, MOST_KEYS)
      .map((name) => `"${name}":${values[name]}`);
    while (pairs.join().length + 3 > MOST_BYTES) pairs.pop();
    write(this._board, `{${pairs.join()}}\n`, this.isMain ? 0 : (1 + (process.pid % CHILD_SLOTS)) * MOST_BYTES);
    const time = now();
    // The lesser of two costs, since one may include a wait for the processor.
    const cost = Math.min(time - began, this._lastCost);
    this._lastCost = time - began;
    this.due = time + Math.min(Math.max(cost / TIME_SHARE, SHORTEST_INTERVAL_MS), LONGEST_INTERVAL_MS);
  }

  /** Where a child can open the board and the notes. */
  get channels() {
    return [this._board, this._notes].map((descriptor) => `/proc/${process.pid}/fd/${descriptor}`);
  }

  /** One of the supervisor's counters: the requests to a route. */
  told(key) {
    const line = Buffer.alloc(64);
    readSync(this._board, line, 0, line.length, (1 + CHILD_SLOTS) * MOST_BYTES);
    const found = line.toString().match(`^{"${key}":(\\d+)}`);
    return found ? Number(found[1]) : 0;
  }

  note(kind, fields) {
    const line = `${JSON.stringify({ ...fields, kind })}\n`;
    if (this._noteBytes + Buffer.byteLength(line) > MOST_NOTE_BYTES) return;
    this._noteBytes += Buffer.byteLength(line);
    write(this._notes, line, null);
  }

  /** Runs an action and says whether it worked. A fault in the agent must not become the script's. */
  attempt(action) {
    try {
      action();
      return true;
    } catch (error) {
      this.note('agent-error', { error: String(error).slice(0, 300) });
      return false;
    }
  }

  /** Says that the script's code has ended, so that what follows is shutdown. */
  end() {
    this._ended = true;
    this.publish();
    this.atEnd.forEach((action) => this.attempt(action));
  }
}

function write(descriptor, text, position) {
  try {
    writeSync(descriptor, text, position);
  } catch (error) {
    // With no supervisor to hear, the script still runs.
  }
}

module.exports = { Board, now };
