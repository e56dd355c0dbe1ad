'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { createRequire } = require('node:module');
const { tmpdir } = require('node:os');

/** What a package with this `package.json` gives. An `@` stands for its `main`. */
function load(text) {
  const root = fs.mkdtempSync(`${tmpdir()}/package-`);
  const folder = `${root}/node_modules/p`;
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(`${folder}/package.json`, Buffer.from(text.replace('@', '"main": "main.js"'), 'latin1'));
  for (const name of ['main', 'index']) fs.writeFileSync(`${folder}/${name}.js`, `module.exports = '${name}';`);
  try {
    return createRequire(`${root}/`)('p');
  } catch (error) {
    return error.code;
  } finally {
    fs.rmSync(root, { recursive: true });
  }
}

const BOM = '\xef\xbb\xbf';
const cases = {
  main: [`${BOM}{@}`, ' {@}\r\n', '{@}{}', '{"a": {"b": "}\\"", /* c */},@}', '{"a": tru,@}', '{@, "main": 5}',
    '{"exports": "./m\\u0061in.js"}', '{"exports": {".": ["./main.js"]}}', '{"exports": null,@}'],
  index: ['{}', '{"m\\u0061in": "main.js"}', '{"main": "\\q"}'],
  ERR_INVALID_PACKAGE_CONFIG: ['', '[]', '{', `${BOM}${BOM}{@}`, '{@} x', '{@,}', '{// c\n@}', '{"a": 1 2,@}', '{"a": {,@}',
    '{"a": "\t",@}', '{"a": "\xff",@}', '{"a": "\\}', '{"name": 5, "name": "p",@}'],
};
for (const [expected, texts] of Object.entries(cases)) {
  for (const text of texts) assert.equal(load(text), expected, text);
}
console.log('ok');
