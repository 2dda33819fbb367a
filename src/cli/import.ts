/** Runs `varve import`, and keeps the user informed. */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Client } from 'pg';
import { stageFiles, type ImportOptions, type Loaded, type Surroundings } from '../ingest/files/import.ts';
import { connect } from './connect.ts';
import { Progress } from './progress.ts';
import { UserError } from './user-error.ts';

function summary({ table, rows, columns }: Loaded): string {
  const count = `${rows.toLocaleString('en')} ${table ? 'row' : 'point'}${rows === 1 ? '' : 's'}`;
  if (!table) return `Wrote ${count} of line protocol.\n`;
  if (!columns) return `Added ${count} to ${table}.\n`;
  const width = columns.reduce((widest, { name }) => Math.max(widest, name.length), 0);
  return `Created ${table} with ${count}:\n${columns.map(({ name, type }) => `  ${name.padEnd(width)}  ${type}\n`).join('')}`;
}

async function commit(client: Client): Promise<void> {
  await client.query('COMMIT').catch(({ message }: Error) => {
    throw new UserError(`the commit was not confirmed: ${message}\nLook at the table before you load the files again.`);
  });
}

export async function runImport(files: readonly string[], options: ImportOptions): Promise<void> {
  // The library for workbooks reads a date without a zone on this process's clock.
  process.env.TZ = 'UTC';
  const client = await connect('varve import');
  const progress = new Progress();
  const scratchFolders: string[] = [];
  const surroundings: Surroundings = {
    client,
    scratchFile() {
      scratchFolders.push(fs.mkdtempSync(path.join(os.tmpdir(), 'varve-import-')));
      return path.join(scratchFolders.at(-1)!, 'data');
    },
    note(file, message) {
      progress.show('');
      process.stderr.write(`note: ${file}: ${message}\n`);
    },
    begin(step, file) {
      file.progress = 0;
      progress.follow(() => `${path.basename(file.path)}: ${step} ${Math.floor(100 * file.progress)}%`);
    },
  };
  try {
    const timezone = options.timezone ?? process.env.PGTZ;
    const loaded = await stageFiles(files, { ...options, timezone }, surroundings).catch((error: Error) => {
      throw new UserError(`nothing was loaded: ${error.message}`, { cause: error });
    });
    await commit(client);
    progress.stop();
    process.stdout.write(loaded.map(summary).join(''));
  } finally {
    progress.stop();
    for (const folder of scratchFolders) fs.rmSync(folder, { recursive: true });
    await client.end();
  }
}
