'use strict';
// Whether a script uses what a loop makes. More passes of such a loop would change what it computes.

const ADDS = /^(push|unshift|add|set|write)$/;
// What a script does with a container whose contents it has no use for.
const NOT_USES = /^(push|unshift|add|set|write|length|size|clear|pop|shift)$/;

/** The last name in `a.b` or `a.b[c]`. Variables of one name are taken for the same. */
function nameOf(node) {
  if (node.type !== 'MemberExpression') return node.name;
  return node.computed ? nameOf(node.object) : node.property.name;
}

/** The facts `result_used` and `yields` of a loop. */
function resultFacts(walk, tree, loop) {
  const facts = { result_used: false, yields: false };
  const [changed, own, readOutside] = [new Set(), new Set(), []];
  walk.fullAncestor(tree, (node, _, ancestors) => {
    const parent = ancestors[ancestors.length - 2] || {};
    const depth = ancestors.indexOf(loop);
    const name = nameOf(node);
    const isSet = parent.left === node && parent.type === 'AssignmentExpression';
    const member = parent.object === node && !parent.computed ? parent.property.name : '';
    if (depth < 0) {
      if (name && parent.id !== node && !isSet && !NOT_USES.test(member)) readOutside.push(name);
    } else if (parent.id === node) {
      own.add(name);
    } else if (isSet || parent.type === 'UpdateExpression' || ADDS.test(member)) {
      changed.add(name);
    } else if (!ancestors.slice(depth).some((outer) => /Function/.test(outer.type))) {
      if (node.type === 'ReturnStatement' && node.argument) facts.result_used = true;
      if (node.type === 'YieldExpression') facts.yields = true;
    }
  });
  if (readOutside.some((name) => changed.has(name) && !own.has(name))) facts.result_used = true;
  return facts;
}

module.exports = { resultFacts };
