/** Files of InfluxDB's line protocol. The server reads them as it does a collector's requests. */
import type { ClientBase } from 'pg';
import { MAX_ROW_CHARACTERS, type InputFile } from './input.ts';
import { ImportError, isSkipped, type ReadOptions } from './source.ts';

const PIECE_CHARACTERS = 2 * 2 ** 20;
/** `influx_inspect export` writes these statements above the points. */
const STATEMENT = /^CREATE (?:DATABASE|RETENTION POLICY) /;
const NO_POINT = /^\s*(?:#|$)/;
const TIMESTAMP = / (-?\d+)\s*$/;
/** In nanoseconds, a timestamp with fewer digits is in the first days of 1970. */
const NANOSECOND_DIGITS = 17;
const STRING = /="[^"\\]*(?:\\.?[^"\\]*)*("?)/g;

/** Whether the last string value of a line goes on in the next. */
function endsInString(text: string, startsInString: boolean): boolean {
  if (!startsInString && !text.includes('="')) return false;
  return [...(startsInString ? `="${text}` : text).matchAll(STRING)].at(-1)![1] === '';
}

/** Returns the number of points. The first line that cannot be stored stops the import. */
export async function loadLineProtocol(client: ClientBase, file: InputFile, options: ReadOptions): Promise<number> {
  const { epoch } = options;
  if (epoch === 'excel') throw new ImportError('line protocol counts from 1970. Give --epoch s, ms, us or ns.');
  let [piece, firstLine, line, points] = ['', 1, 0, 0];
  let open = false;

  async function send(): Promise<void> {
    const sql = 'SELECT line, reason FROM write_line_protocol($1, $2) LIMIT 1';
    const [refused] = (await client.query(sql, [Buffer.from(piece), epoch ?? 'ns'])).rows;
    const place = firstLine + refused?.line - 1;
    if (refused) throw new ImportError(`line ${place}: ${refused.reason}. Correct it, or give --skip-lines ${place}.`);
    [piece, firstLine] = ['', line + 1];
  }

  function checkUnit(text: string): void {
    const [, timestamp] = TIMESTAMP.exec(text) ?? [];
    if (!epoch && timestamp?.length < NANOSECOND_DIGITS)
      throw new ImportError(
        `line ${line}: the timestamp ${timestamp} is small for nanoseconds. Give --epoch s, ms, us or ns.`,
      );
  }

  for await (const lines of file.lines(options.encoding)) {
    for (const text of lines) {
      const isLeftOut = isSkipped(options, ++line) || (!open && (NO_POINT.test(text) || STATEMENT.test(text)));
      // An empty line keeps the numbers of those after it.
      piece += isLeftOut ? '\n' : `${text}\n`;
      if (isLeftOut) continue;
      open = endsInString(text, open);
      if (!open && points++ === 0) checkUnit(text);
      if (!open && piece.length > PIECE_CHARACTERS) await send();
    }
    if (piece.length > MAX_ROW_CHARACTERS) await send();
  }
  await send();
  return points;
}
