'use strict';
const assert = require('node:assert/strict');
const { domainToASCII, domainToUnicode, format, pathToFileURL } = require('node:url');

const url = new URL('../b c?q=1#top', 'https://me:pw@bücher.example:8443/a/x/');
assert.equal(url.href, 'https://me:pw@xn--bcher-kva.example:8443/a/b%20c?q=1#top');
assert.equal(format(url, { auth: false, unicode: true, fragment: false }), 'https://bücher.example:8443/a/b%20c?q=1');
url.port = '443';
url.searchParams.append('r', 'é');
assert.deepEqual([url.host, url.search], ['xn--bcher-kva.example', '?q=1&r=%C3%A9']);
assert.throws(() => new URL('nowhere'), { code: 'ERR_INVALID_URL', input: 'nowhere' });
assert.equal(URL.canParse('/a', 'http://b'), true);
assert.equal(domainToUnicode(domainToASCII('中文.com')), '中文.com');
assert.equal(pathToFileURL('/a b/100%#?').href, 'file:///a%20b/100%25%23%3F');
assert.equal(pathToFileURL('/a\x01b\x01').href, 'file:///a%01b');
console.log('ok');
