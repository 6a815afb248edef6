// Feed decoded JPEG files through tf.data.generator. Each batch is disposed of after use.
const fs = require('fs');
const tf = require('@tensorflow/tfjs-node');

const files = fs.readdirSync('data').map((name) => `data/${name}`);

function load(file) {
  const decoded = tf.node.decodeJpeg(fs.readFileSync(file), 3);
  const small = decoded.resizeNearestNeighbor([128, 128]);
  return small.toFloat().div(tf.scalar(255));
}

function* images() {
  for (const file of files) { // reprokit: step
    if (process.argv.includes('--no-decode')) yield tf.randomUniform([128, 128, 3]);
    else yield process.argv.includes('--tidy') ? tf.tidy(() => load(file)) : load(file);
  }
}

function* labels() {
  for (let n = 0; n < files.length; n++) yield tf.tensor1d(n % 2 ? [0, 1] : [1, 0], 'int32');
}

const pairs = tf.data.zip({ xs: tf.data.generator(images), ys: tf.data.generator(labels) });
pairs.batch(32).shuffle(4).forEachAsync((batch) => tf.dispose(batch));
