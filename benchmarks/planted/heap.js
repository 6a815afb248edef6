// heap.js SHAPE SIZE: 600 steps. Each makes garbage, and "buffers" and "objects" keep SIZE bytes too.
const [shape, size] = [process.argv[2], Number(process.argv[3])];
const kept = [];

async function main() {
  for (let step = 0; step < 600; step++) {
    if (shape === 'buffers') kept.push(Buffer.alloc(size, 1));
    if (shape === 'objects') kept.push(new Array(size / 8).fill(0.5));
    const rows = Array.from({ length: shape === 'garbage' ? size : 10 }, (_, id) => ({ id, name: `row ${id}` }));
    JSON.stringify(rows);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}

main();
