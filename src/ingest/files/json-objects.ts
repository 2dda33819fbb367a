/** Finds the objects of a JSON Lines file, and those of an array, however they are spread over lines. */
import { SqlError } from '../../types/errors.ts';
import { STRING_PATTERN, type JsonMember } from '../../types/json/scan.ts';
import { readObject, reasonOf } from '../json-object.ts';
import { MAX_ROW_CHARACTERS } from './input.ts';
import { ImportError, shown } from './source.ts';

const [QUOTE, BACKSLASH, OPEN, CLOSE] = Buffer.from('"\\{}');
/** What may stand between objects: an array's punctuation, a comment, a code fence. */
const BETWEEN = /[\s,[\]]*(?:\/\/.*|```\w*\s*$)?/y;
/** Python writes NaN and Infinity bare, and people leave a comma after the last member. */
const LAX = new RegExp(String.raw`(${STRING_PATTERN})|(NaN|-?Infinity)|,(?=\s*[}\]])`, 'g');

export interface JsonObject {
  readonly line: number;
  readonly members: readonly JsonMember[];
}

export function badJson(line: number, text: string, problem: unknown): unknown {
  if (!(problem instanceof SqlError) && typeof problem !== 'string') return problem;
  const reason = typeof problem === 'string' ? problem : reasonOf(problem).replace(/\.$/, '');
  return new ImportError(`line ${line}: ${shown(text)}: ${reason}. Correct it, or give --skip-lines ${line}.`);
}

function membersOf(text: string, line: number): JsonMember[] {
  try {
    return readObject(
      /NaN|Infinity|,\s*[}\]]/.test(text)
        ? text.replace(LAX, (_, string, word) => string ?? (word ? `"${word}"` : ''))
        : text,
    );
  } catch (error) {
    throw badJson(line, text, error);
  }
}

export class ObjectCutter {
  /** The part of an object that earlier lines held. */
  private begun = '';
  private firstLine = 0;
  private depth = 0;

  /** Adds the objects that end on this line to `objects`. */
  push(text: string, line: number, objects: JsonObject[]): void {
    for (let at = 0; at < text.length;) {
      if (this.depth === 0) {
        BETWEEN.lastIndex = at;
        at += BETWEEN.exec(text)![0].length;
        if (at === text.length) return;
        if (text.charCodeAt(at) !== OPEN) throw badJson(line, text.slice(at), 'a JSON object is needed');
        this.firstLine = line;
      }
      const end = this.scan(text, at, line);
      const whole = this.begun + text.slice(at, (at = end));
      this.begun = this.depth > 0 ? `${whole}\n` : '';
      if (this.depth === 0) objects.push({ line: this.firstLine, members: membersOf(whole, this.firstLine) });
      else if (whole.length > MAX_ROW_CHARACTERS)
        throw badJson(this.firstLine, whole, 'the object does not end within 16 MB');
    }
  }

  finish(): void {
    if (this.depth > 0) throw badJson(this.firstLine, this.begun, 'the object is never closed');
  }

  /** Returns where the object ends, or else the line does. */
  private scan(text: string, start: number, line: number): number {
    let quoted = false;
    for (let at = start; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE) quoted = !quoted;
      else if (quoted) at += Number(code === BACKSLASH);
      else if (code === OPEN) this.depth++;
      else if (code === CLOSE && --this.depth === 0) return at + 1;
    }
    if (quoted) throw badJson(line, text.slice(start), 'a string is never closed');
    return text.length;
  }
}
