// Write JPEG files of 256 by 256 pixels.
const fs = require('fs');
const tf = require('@tensorflow/tfjs-node');

const pixels = tf.range(0, 256 * 256 * 3, 1, 'int32').mod(tf.scalar(251, 'int32')).reshape([256, 256, 3]);
tf.node.encodeJpeg(pixels).then((jpeg) => {
  for (let n = 0; n < Number(process.env.IMAGES || 640); n++) fs.writeFileSync(`data/${n}.jpg`, jpeg);
});
