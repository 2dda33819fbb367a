/** Seals each piece of each record of a log. Its label is `record/piece`, both in decimal. */
import { SqlError } from '../../types/errors.ts';
import { DATA_CORRUPTED } from '../checksum.ts';
import type { RecordPart } from '../log/frame.ts';
import type { LogFiles } from '../log/log-files.ts';
import { sealerFor, type DataKey, type Sealer } from './sealer.ts';

/** Keeps each key far from its limit of messages. */
const RECORDS_PER_KEY = 2 ** 20;

type Log = Pick<LogFiles, 'replay' | 'append' | 'trim' | 'close'>;

function sealerOf(dataKey: DataKey, number: number): Sealer {
  return sealerFor(dataKey, `log/${Math.floor(number / RECORDS_PER_KEY)}`);
}

export function sealRecords(
  dataKey: DataKey,
  first: number,
  records: readonly (readonly RecordPart[])[],
): RecordPart[][] {
  return records.map((pieces, index) => {
    const sealer = sealerOf(dataKey, first + index);
    return pieces.map((piece, at) => sealer.seal(piece, `${first + index}/${at}`));
  });
}

export function sealedLog(log: Log, dataKey: DataKey): Log {
  const open = (pieces: readonly Uint8Array[], number: number): Uint8Array[] => {
    const sealer = sealerOf(dataKey, number);
    return pieces.map((piece, at) => {
      const plain = sealer.open(piece, `${number}/${at}`);
      if (plain) return plain;
      throw new SqlError(DATA_CORRUPTED, `record ${number} of the commit log was not written with this storage's key`);
    });
  };
  return {
    async *replay(from) {
      for await (const pieces of log.replay(from)) yield open(pieces, from++);
    },
    append: (first, records) => log.append(first, sealRecords(dataKey, first, records)),
    trim: (before) => log.trim(before),
    close: () => log.close(),
  };
}
