'use strict';
// Finds the variable under which most of the heap's growth hangs, from two snapshots.
// An object of the heap has an odd id, which is higher the newer it is. Native ones have even ids.

const LEAST_SHARE = 0.55;
// Of the growth. Far more is a buffer whose contents were replaced.
const MOST_SHARE = 2;
// A snapshot takes several times the heap's size.
const LARGEST_HEAP = 128 << 20;
const ENOUGH_GROWTH = 8 << 20;

function heapBytes() {
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + (arrayBuffers || 0);
}

/** The objects that can be reached, each after the one that holds it, by the shortest chain. */
function snapshot(session) {
  const chunks = [];
  session.on('HeapProfiler.addHeapSnapshotChunk', ({ params }) => chunks.push(params.chunk));
  session.post('HeapProfiler.takeHeapSnapshot');
  session.removeAllListeners();
  const { snapshot: { meta }, nodes, edges, strings } = JSON.parse(chunks.splice(0).join(''));
  const [type, id, size, count] = ['type', 'id', 'self_size', 'edge_count'].map((f) => meta.node_fields.indexOf(f));
  const firstEdges = new Map();
  for (let at = 0, edge = 0; at < nodes.length; at += meta.node_fields.length) {
    firstEdges.set(at, edge);
    edge += 3 * nodes[at + count];
  }
  const found = [{ at: 0, id: 0, size: 0 }];
  for (const parent of found) {
    const first = firstEdges.get(parent.at);
    for (let edge = Math.abs(first); edge < Math.abs(first) + 3 * nodes[parent.at + count]; edge += 3) {
      const [link, at] = [meta.edge_types[0][edges[edge]], edges[edge + 2]];
      if (link === 'weak' || !(firstEdges.get(at) > 0)) continue;
      firstEdges.set(at, -firstEdges.get(at));
      const name = link === 'context' || link === 'property' ? strings[edges[edge + 1]] : null;
      const kind = meta.node_types[0][nodes[at + type]];
      found.push({ at, parent, link, name, kind, id: nodes[at + id], size: nodes[at + size] });
    }
  }
  return found;
}

/** From the nearest variable, or else the last few properties. */
function pathOf(node) {
  const names = [];
  for (let each = node; each.parent && names.length < 4; each = each.parent) {
    if (each.name) names.unshift(each.name);
    if (each.link === 'context') break;
  }
  return names.join('.');
}

class KeeperSearch {
  constructor() {
    // V8 forgets the ids when any session ends.
    this._session = new (require('inspector').Session)();
    this._session.connect();
    const before = process.memoryUsage().heapUsed < LARGEST_HEAP ? snapshot(this._session) : [];
    this._newest = before.reduce((most, each) => (each.id % 2 ? Math.max(most, each.id) : most), 0);
    this._bytes = before.reduce((sum, each) => sum + each.size, 0);
    this._least = Infinity;
    this.isDone = !before.length;
    this.keeper = null;
  }

  /** Looks as soon as there is enough to see. */
  advance(mustEnd) {
    this._least = Math.min(this._least, heapBytes());
    if (this.isDone || (!mustEnd && heapBytes() < this._least + ENOUGH_GROWTH)) return;
    this.isDone = true;
    const now = snapshot(this._session);
    const kept = new Map();
    for (const node of now.slice(1)) {
      const { parent } = node;
      node.isNew = node.id % 2 ? node.id > this._newest : parent.isNew;
      node.holder = node.kind === 'object' && !node.isNew ? node : parent.holder;
      if (node.isNew && node.holder) kept.set(node.holder, (kept.get(node.holder) || 0) + node.size);
    }
    const growth = now.reduce((sum, each) => sum + each.size, 0) - this._bytes;
    const fitting = [...kept].filter(([, size]) => size > LEAST_SHARE * growth && size < MOST_SHARE * growth);
    if (fitting.length === 1) this.keeper = pathOf(fitting[0][0]);
  }
}

module.exports = { KeeperSearch };
