#!/usr/bin/env node
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { backupCommand, checkCommand, recoverCommand, restoreCommand } from './backup/commands.ts';
import { importCommand } from './import-command.ts';
import { clusterCommand, demoCommand, serveCommand } from './serve-command.ts';
import { UserError } from './user-error.ts';

const EXAMPLES = `
Examples:
  varve demo                                   try it, with data to look at
  varve serve --data-dir ./data                keep data of your own
  varve import readings.csv --table readings   load a file into the running server
  varve help serve                             a command's flags`;

const program = new Command('varve')
  .description('A time-series and event database that speaks PostgreSQL')
  .version(manifest.version)
  .addHelpText('after', EXAMPLES)
  .addCommand(serveCommand())
  .addCommand(demoCommand())
  .addCommand(clusterCommand())
  .addCommand(importCommand())
  .addCommand(backupCommand())
  .addCommand(restoreCommand())
  .addCommand(recoverCommand())
  .addCommand(checkCommand());

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  program.error(`varve: ${error.message}`);
}
