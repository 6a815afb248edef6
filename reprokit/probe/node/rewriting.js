'use strict';
// Adds a counter to each loop and each `catch` of a script's text. Nothing moves to another line.

const path = require('path');
const { HOOK } = require('./counting');
const { resultFacts } = require('./results');

const MARK = /^\s*reprokit:\s*step\b/i;
const LOOPS = /^(For|ForIn|ForOf|While|DoWhile)Statement$/;
const FUNCTIONS = /Function/;
const REPEATERS = /^(setInterval|forEachAsync)$/;
const CALLS = /^(Call|New|Await|Yield)Expression$/;
const DEEPEST = 3;

function parse(acorn, source, sourceType) {
  const comments = [];
  const tree = acorn.parse(source, {
    ecmaVersion: 'latest',
    sourceType,
    locations: true,
    allowHashBang: true,
    allowReturnOutsideFunction: true,
    onComment: comments,
  });
  return { tree, marks: comments.filter((comment) => MARK.test(comment.value)) };
}

/** The loops, with callbacks that are called again and again among them, and the lists of statements. */
function survey(walk, tree) {
  const loops = [];
  const blocks = [];
  walk.fullAncestor(tree, (node, _, ancestors) => {
    if (node.type === 'Program' || node.type === 'BlockStatement') blocks.push(node);
    const line = node.loc.start.line;
    if (LOOPS.test(node.type)) {
      const around = ancestors.filter((outer) => LOOPS.test(outer.type)).length - 1;
      loops.push({ line, node, body: node.body, depth: around });
    } else if (node.type === 'CallExpression' && REPEATERS.test((node.callee.property || node.callee).name)) {
      const [callback] = node.arguments;
      if (callback && FUNCTIONS.test(callback.type)) loops.push({ line, node, body: callback.body, depth: 0 });
    }
  });
  for (const loop of loops) {
    loop.holdsLoop = loops.some(({ node }) => loop.node.start < node.start && node.end <= loop.node.end);
  }
  return { loops: loops.sort((a, b) => a.node.start - b.node.start), blocks };
}

/** The loops that may be the main one. Counting would slow bare arithmetic, which is rarely that. */
function candidates(walk, loops) {
  const calling = loops.filter((loop) => {
    let calls = false;
    walk.full(loop.body, (node) => {
      const isMath = node.callee && node.callee.object && node.callee.object.name === 'Math';
      calls = calls || (CALLS.test(node.type) && !isMath);
    });
    return calls;
  });
  if (!calling.length) return loops.filter((loop) => loop.depth === 0);
  return loops.filter((loop) => (calling.includes(loop) ? loop.depth < DEEPEST : loop.holdsLoop && !loop.depth));
}

/** The `catch` clauses and `.catch` callbacks that do not end by throwing, each with its `line`, `error` and `body`. */
function handlers(walk, tree) {
  const found = [];
  walk.full(tree, (node) => {
    const isCatchCall = node.type === 'CallExpression' && (node.callee.property || {}).name === 'catch';
    const handler = isCatchCall ? node.arguments.find((each) => FUNCTIONS.test(each.type)) : node.handler;
    if (!handler) return;
    const { body, param, params = [param] } = handler;
    if (body.type === 'BlockStatement' && body.body.slice(-1).some((last) => last.type === 'ThrowStatement')) return;
    found.push({ line: handler.loc.start.line, error: (params[0] || {}).name || 'null', body });
  });
  return found;
}

/** Where a block's first statement may go: after any "use strict". */
function opening(block) {
  const directives = block.body.filter((statement) => statement.directive);
  return directives.length ? directives[directives.length - 1].end : block.start + 1;
}

function isBetweenStatements(blocks, comment) {
  const holds = (node) => node.start <= comment.start && comment.end <= node.end;
  return blocks.some((block) => (block.type === 'Program' || holds(block)) && !block.body.some(holds));
}

/**
 * The source with its loops counted, and the counters that it names, as `[key, facts]`.
 * `sourceType` is "script" or "module"; `tools` is the folder where acorn is installed.
 * `lengthened` is the key of a loop that is to go on past its condition.
 */
function rewrite(source, sourceType, tools, lengthened) {
  const load = (name) => require(path.resolve(tools, 'node_modules', name));
  const { tree, marks } = parse(load('acorn'), source, sourceType);
  const { loops, blocks } = survey(load('acorn-walk'), tree);
  const counters = [];
  const edits = [];

  function tick(key, facts) {
    if (!counters.some(([known]) => known === key)) counters.push([key, facts]);
    // Another realm's `toString` can still give this text to a worker, where there is no agent.
    return `typeof ${HOOK}=="object"&&--${HOOK}.${key}.left<0&&${HOOK}.${key}.refill()`;
  }

  function runFirst(body, code) {
    if (body.type === 'BlockStatement') edits.push([opening(body), `;${code};`]);
    else if (/Statement$|Declaration$/.test(body.type)) edits.push([body.start, `{${code};`], [body.end, '}']);
    else edits.push([body.start, `(${code},`], [body.end, ')']);
  }

  const standsAlone = (mark) => !source.slice(mark.start - mark.loc.start.column, mark.start).trim();
  const points = marks.filter((mark) => standsAlone(mark) && isBetweenStatements(blocks, mark));
  for (const point of points) {
    edits.push([point.start, `;${tick('mark', { marked: true, line: point.loc.start.line })};`]);
  }
  const markedLines = new Set(marks.map((mark) => mark.loc.start.line));
  const marked = loops.filter((loop) => markedLines.has(loop.line));
  const counted = marked.length || points.length ? marked : candidates(load('acorn-walk'), loops);

  const lines = new Set();
  for (const { line, node, body } of counted) {
    if (lines.has(line)) continue;
    lines.add(line);
    const results = resultFacts(load('acorn-walk'), tree, node);
    const code = tick(`loop_${line}`, {
      ...results,
      line,
      marked: markedLines.has(line),
      epochs: /(?<!per_?)epoch/i.test(source.slice(node.start, body.start)),
      over_range: node.type === 'ForStatement',
    });
    if (node.test && !results.result_used && lengthened === `loop_${line}`) {
      edits.push([node.test.start, `${HOOK}.lengthening.keepsGoing((`], [node.test.end, '))']);
    }
    runFirst(body, code);
  }
  for (const { line, error, body } of handlers(load('acorn-walk'), tree)) {
    runFirst(body, `typeof ${HOOK}=="object"&&${HOOK}.caught(${line},${error})`);
  }

  let text = '';
  let done = 0;
  for (const [place, insertion] of edits.sort((a, b) => a[0] - b[0])) {
    text += `${source.slice(done, place)}/*<rk*/${insertion}/*rk>*/`;
    done = place;
  }
  return { text: text + source.slice(done), counters };
}

/** Some of the rewritten text, as it was written. */
function asWritten(text) {
  return text.replace(/\/\*<rk\*\/.*?\/\*rk>\*\//g, '');
}

module.exports = { rewrite, asWritten };
