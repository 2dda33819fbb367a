import { SqlError } from '../../types/errors.ts';
import { BASE_TYPES, type BaseTypeName } from '../../types/sql-type.ts';

/** `known` says that the word names a unit, only not one that the type has. */
export function badUnit(word: string, type: BaseTypeName, known: boolean): SqlError {
  const problem = known ? 'supported' : 'recognized';
  return new SqlError(known ? '0A000' : '22023', `unit "${word}" not ${problem} for type ${BASE_TYPES[type].sqlName}`);
}
