/** The flags of `varve backup`, `varve restore` and `varve check`. */
import { Command } from 'commander';
import { dataDirFlag, storageFlag, storageTimeoutFlag, wholeNumber } from '../flags.ts';
import type { PlaceFlags } from './run.ts';

const PLACE = 'the folder or s3://bucket/prefix that holds the backups';

export function backupCommand(): Command {
  return new Command('backup')
    .description('back up a running server, copying only what earlier backups in the same place lack')
    .argument('<place>', PLACE)
    .option('--keep <number>', 'afterwards, delete all but so many of the newest backups', wholeNumber(1, 1_000_000))
    .addOption(storageTimeoutFlag())
    .addHelpText('after', '\nIt connects as psql does, by PGHOST, PGPORT, PGUSER and PGPASSWORD, and as a superuser.')
    .action(async (place: string, flags: PlaceFlags) => (await import('./run.ts')).runBackup(place, flags));
}

export function restoreCommand(): Command {
  return new Command('restore')
    .description('write a backup into an empty data folder')
    .argument('<place>', PLACE)
    .option('--backup <name>', "a backup's name, or its start, such as a date (default: the newest)")
    .addOption(dataDirFlag())
    .addOption(storageFlag())
    .addOption(storageTimeoutFlag())
    .action(async (place: string, flags: PlaceFlags) => (await import('./run.ts')).runRestore(place, flags));
}

export function checkCommand(): Command {
  return new Command('check')
    .description('verify every checksum of a data folder; the exit status is 1 if anything is damaged')
    .option('--backups <place>', `check instead ${PLACE}`)
    .addOption(dataDirFlag())
    .addOption(storageFlag())
    .addOption(storageTimeoutFlag())
    .addHelpText('after', '\nA server may be running. An encrypted data folder needs VARVE_MASTER_KEY; backups do not.')
    .action(async (flags: PlaceFlags & { backups?: string }) =>
      (await import('./run.ts')).runCheck(flags.backups, flags),
    );
}
