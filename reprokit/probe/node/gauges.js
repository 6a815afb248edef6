'use strict';
// What is read from V8 and from TensorFlow.js, which is never loaded unless the script loads it.

const v8 = require('v8');

function watchHeap(board) {
  board.readers.push(() => {
    const heap = v8.getHeapStatistics();
    return { js_heap: heap.used_heap_size, js_heap_size: heap.total_physical_size };
  });
}

function watchTensors(board, counters) {
  const batches = counters.add('fit');
  const hooked = new WeakSet();
  board.readers.push(() => {
    // Every build of TensorFlow.js keeps its one engine here. `tf.memory()` would start a back end.
    const engine = global._tfengine;
    if (!engine || !engine.state) return {};
    return { tensors: engine.state.numTensors, tensor_bytes: engine.state.numBytes };
  });

  // Each training batch asks the engine for gradients once, in `fit`, `fitDataset` and `minimize` alike.
  function countBatches(engine) {
    if (!engine || hooked.has(engine) || typeof engine.gradients !== 'function') return;
    hooked.add(engine);
    const gradients = engine.gradients;
    Object.defineProperty(engine, 'gradients', {
      configurable: true,
      get() {
        batches.tick();
        return gradients;
      },
      set(value) {
        Object.defineProperty(engine, 'gradients', { value, configurable: true, writable: true });
      },
    });
  }

  Object.defineProperty(global, '_tfengine', {
    configurable: true,
    get() {
      return undefined;
    },
    set(value) {
      Object.defineProperty(global, '_tfengine', { value, configurable: true, enumerable: true, writable: true });
      board.attempt(() => countBatches(value));
    },
  });
}

module.exports = { watchHeap, watchTensors };
