/** What several commands' flags have in common. */
import { InvalidArgumentError, Option } from 'commander';

/** `--some-flag` can also be given as `VARVE_SOME_FLAG`. */
export function flag(syntax: string, description: string): Option {
  const option = new Option(syntax, description);
  return option.env(`VARVE_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export function dataDirFlag(): Option {
  return flag('--data-dir <folder>', 'where the data is kept').default('./varve-data');
}

export function storageFlag(): Option {
  return flag('--storage <place>', 'a folder or s3://bucket/prefix for the segments; the data folder unless given');
}

export function storageTimeoutFlag(): Option {
  return flag('--storage-timeout <seconds>', 'how long S3 has to answer a small request')
    .argParser(wholeNumber(1, 600))
    .default(10);
}
