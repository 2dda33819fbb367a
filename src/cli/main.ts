#!/usr/bin/env node
import { Command } from 'commander';
import { importCommand } from './import-command.ts';
import { clusterCommand, serveCommand } from './serve-command.ts';
import { UserError } from './user-error.ts';

const program = new Command('varve')
  .description('A time-series and event database that speaks PostgreSQL')
  .addCommand(serveCommand())
  .addCommand(clusterCommand())
  .addCommand(importCommand());

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  program.error(`varve: ${error.message}`);
}
