// Tells the harness, and standard output, how each test ended. On real Node there is only the output.
'use strict';
const { writeSync } = require('node:fs');
const { inspect, stripVTControlCharacters } = require('node:util');

/** @type {((verb: string, ...details: unknown[]) => void) | undefined} */
const tell = Reflect.get(globalThis, Symbol.for('everyorder'));
/** @type {Map<string, number>} */
const namesUsed = new Map();

/** @param {string} line */
const print = (line) => void writeSync(1, `${line}\n`);

/**
 * The harness knows a test by its name, so a repeated name gets a number.
 * @param {string[]} titles
 */
function uniqueName(titles) {
  const name = titles.join(' > ').replace(/\s+/g, ' ');
  const uses = (namesUsed.get(name) ?? 0) + 1;
  namesUsed.set(name, uses);
  return uses === 1 ? name : `${name} (${uses})`;
}

/**
 * The innermost line of the project's own in an error's stack, as `path:line`.
 * @param {any} error
 */
function placeOf(error) {
  for (const frame of String(error?.stack).split('\n')) {
    const [, url, path] = /^\s+at (?:.*? \(|async )?(file:\/\/)?(\/.*:\d+):\d+\)?$/.exec(frame) ?? [];
    if (path && !path.includes('/node_modules/')) return url ? decodeURIComponent(path) : path;
  }
}

/**
 * @param {string} name
 * @param {any} error
 * @param {string} [declaredAt] Stands in if the error has no line of its own, as a time-out has not.
 */
function failed(name, error, declaredAt) {
  const text = typeof error?.message === 'string' ? `${error.name}: ${error.message}` : inspect(error);
  const message = stripVTControlCharacters(text).replace(/\s+/g, ' ').trim();
  tell?.('failed', name, message, placeOf(error) ?? declaredAt);
  print(`not ok ${name}`);
  print(String(error?.stack ?? text).replace(/^/gm, '    '));
  process.exitCode = 1;
}

/**
 * @param {string} name
 * @param {'passed' | 'skipped'} state
 */
function ended(name, state) {
  tell?.(state, name);
  print(`${state === 'passed' ? 'ok' : 'skip'} ${name}`);
}

/**
 * Ends the run without a verdict.
 * @param {string} what
 * @returns {never}
 */
function refuse(what) {
  tell?.('refuse', what);
  throw new Error(`everyorder cannot run ${what}`);
}

/** @param {string} name */
const began = (name) => tell?.('began', name);

module.exports = { began, ended, failed, placeOf, print, refuse, uniqueName };
