/** The flags of `varve backup`, `varve restore`, `varve recover` and `varve check`. */
import { Command, InvalidArgumentError } from 'commander';
import { dataDirFlag, storageFlag, storageTimeoutFlag, wholeNumber } from '../flags.ts';
import type { PlaceFlags } from './run.ts';

const PLACE = 'the folder or s3://bucket/prefix that holds the backups';

/** A time without a zone could be meant in the server's or in this machine's, and a wrong guess is hours off. */
function instant(text: string): number {
  const [, day, time, sign, hours, minutes = '00'] =
    /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|UTC|([+-])(\d\d)(?::?(\d\d))?)$/i.exec(text.trim()) ??
    [];
  const parsed = Date.parse(`${day}T${time}${sign ? `${sign}${hours}:${minutes}` : 'Z'}`);
  if (!Number.isNaN(parsed) && new Date(day).toISOString().startsWith(day)) return parsed;
  throw new InvalidArgumentError(
    'Give a date, a time and a zone, as in "2024-06-01 14:05:30+02" or 2024-06-01T12:05:30Z.',
  );
}

export function backupCommand(): Command {
  return new Command('backup')
    .description('back up a running server, copying only what earlier backups in the same place lack')
    .argument('<place>', PLACE)
    .option('--follow', 'go on running, and add each commit to the backup within seconds')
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
    .option('--at <time>', 'restore the last state up to this time, such as "2024-06-01 14:05:30+02"', instant)
    .addOption(dataDirFlag())
    .addOption(storageFlag())
    .addOption(storageTimeoutFlag())
    .action(async (place: string, flags: PlaceFlags) => (await import('./run.ts')).runRestore(place, flags));
}

export function recoverCommand(): Command {
  return new Command('recover')
    .description('make an empty data folder the owner of a storage whose own folder is lost')
    .addOption(dataDirFlag())
    .addOption(storageFlag().makeOptionMandatory())
    .addOption(storageTimeoutFlag())
    .addHelpText('after', '\nThe former owner is shut out for good. An encrypted storage needs VARVE_MASTER_KEY.')
    .action(async (flags: PlaceFlags) => (await import('./run.ts')).runRecover(flags));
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
