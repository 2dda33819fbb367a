/** SQL text to PostgreSQL's raw parse tree. Every location counts UTF-8 bytes from the start of the whole text. */
import type { Node, RawStmt } from '@pgsql/types';
import { hasSqlDetails, loadModule, parseSync, scanSync } from 'libpg-query';
import { SqlError } from '../types/errors.ts';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { compileUnoptimised } from '../runtime/v8-flags.ts';

export interface ParsedStatement {
  readonly node: Node;
  /** Without the closing semicolon. */
  readonly text: string;
  /** Where `text` starts. */
  readonly location: number;
}

/** The binder, the optimizer and the executor all recurse over the tree. */
export const MAX_NESTING = 1000;

/** The parser's interface drops the SQLSTATE; these are the grammar's errors that are not 42601. */
const ERROR_CODES: readonly (readonly [RegExp, string])[] = [
  [/^frame (start|end)/, '42P20'],
  [/^(precision for type float|interval precision)/, '22023'],
  [/^invalid Unicode escape$/, '22025'],
  [/^invalid byte sequence/, '22021'],
  [/^a column list with SET|^CREATE SCHEMA IF NOT EXISTS cannot/, '0A000'],
  [/^role name "|cannot be used as a role name/, '42939'],
  [/ not (yet )?(implemented|supported)$| no longer supported$/, '0A000'],
];

const NEWER_NUMBER = /\b(0[xob]|\d+_)|\$\d+[^\d\s!-/:-@[-^`{-~]/i;

const MAX_LOGGED_CHARACTERS = 2000;
/** How numbers, and strings of every kind, begin. */
const CONSTANT = /^(?:\.?\d|(?:[bex]|u&)?'|\$(?!\d))/i;

let loaded: Promise<void> | undefined;

/** The grammar is one huge function. Optimising it would take a gigabyte on Node 24, to save a quarter of a parse. */
export function loadParser(): Promise<void> {
  if (loaded) return loaded;
  const library = pathToFileURL(createRequire(import.meta.url).resolve('libpg-query'));
  return (loaded = loadModule({ wasm: compileUnoptimised(readFileSync(new URL('libpg-query.wasm', library))) }));
}

export function nestedTooDeeply(): SqlError {
  return new SqlError('54001', 'stack depth limit exceeded', {
    hint: `A statement may nest at most ${MAX_NESTING} levels deep.`,
  });
}

function translateError(error: unknown, sql: string): unknown {
  if (!hasSqlDetails(error)) return error;
  const { message } = error;
  if (/^(stack depth limit exceeded|memory exhausted)/.test(message)) return nestedTooDeeply();
  let end = 0;
  for (let i = 0; i < error.sqlDetails!.cursorPosition; i++) end += sql.codePointAt(end)! > 0xffff ? 2 : 1;
  const code = message.startsWith('LIMIT #,#') ? undefined : ERROR_CODES.find(([form]) => form.test(message))?.[1];
  return new SqlError(code ?? '42601', message, { location: Buffer.byteLength(sql.slice(0, end)) });
}

/** Lists, and the wrappers that name a node's type, are not levels. */
function checkNesting(tree: object, depth: number): void {
  if (depth > MAX_NESTING) throw nestedTooDeeply();
  if (Array.isArray(tree)) {
    for (const item of tree as object[]) checkNesting(item, depth);
    return;
  }
  for (const key in tree) {
    const child = (tree as Record<string, unknown>)[key];
    if (typeof child === 'object' && child) checkNesting(child, key < 'a' ? depth : depth + 1);
  }
}

/** The parser is PostgreSQL 18's, which also reads 0x1F, 1_000 and $1a; the tree does not show how a number was spelled. */
function rejectNewerNumbers(sql: string): void {
  const { tokens } = scanSync(sql);
  for (const [at, { text, start, end }] of tokens.entries()) {
    const next = tokens.at(at + 1);
    if (/^\$\d/.test(text) && next?.start === end && /^[\p{L}_]/u.test(next.text))
      throw new SqlError('42601', `trailing junk after parameter at or near "${text}${next.text}"`, {
        location: start,
      });
    if (/^[\d.]/.test(text) && /[xob_]/i.test(text)) {
      throw new SqlError('42601', `trailing junk after numeric literal at or near "${text}"`, { location: start });
    }
  }
}

/** A statement for the log: `?` stands for each constant, and comments are left out. */
export function withoutConstants(text: string): string {
  const isLong = text.length > MAX_LOGGED_CHARACTERS;
  // The scanner takes only whole tokens, so a long text is cut before anything that could be left open.
  const head = isLong ? text.slice(0, MAX_LOGGED_CHARACTERS).split(/['"$]|\/\*/)[0] : text;
  const whole = isLong ? head.slice(0, head.lastIndexOf(' ') + 1) : head;
  const { tokens } = scanSync(`${whole.replace(/(?![\r\n])\p{Cc}/gu, ' ')} `);
  const words = tokens.map((token, at) => {
    const gap = token.start > tokens[at - 1]?.end ? ' ' : '';
    return token.tokenName.endsWith('COMMENT') ? ' ' : gap + (CONSTANT.test(token.text) ? '?' : token.text);
  });
  return words.join('').trim() + (isLong ? ' ...' : '');
}

function rawStatements(sql: string): RawStmt[] {
  try {
    return parseSync(sql).stmts ?? [];
  } catch (error) {
    throw translateError(error, sql);
  }
}

/** Text with nothing but blanks, comments and semicolons has no statements. Call `loadParser` first. */
export function parse(sql: string): ParsedStatement[] {
  if (sql === '') return [];
  const statements = rawStatements(sql);
  if (sql.length > MAX_NESTING) checkNesting(statements, 0);
  if (NEWER_NUMBER.test(sql)) rejectNewerNumbers(sql);
  const bytes = Buffer.from(sql);
  return statements.map(({ stmt, stmt_location: location = 0, stmt_len: length }) => ({
    node: stmt!,
    text: bytes.toString('utf8', location, length ? location + length : undefined),
    location,
  }));
}
