const cluster = require('cluster');
const http = require('http');

const uploads = [];

function upload(body) {
  uploads.push(new Array(8 * 1024).fill(JSON.parse(body).text.length + 0.5));
  if (process.env.TWIN && uploads.length > 20) uploads.shift();
}

if (process.argv.includes('cluster') && cluster.isPrimary) {
  cluster.fork();
  cluster.fork();
} else {
  http.createServer(async (request, response) => {
    let body = '';
    for await (const chunk of request) body += chunk;
    if (request.url === '/upload') upload(body);
    response.end(JSON.stringify({ kept: uploads.length }));
  }).listen(3000);
}
