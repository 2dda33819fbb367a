import { SqlError } from '../../types/errors.ts';

export function claimsLost(): SqlError {
  return new SqlError('40001', 'could not serialize access because the transaction has lost its locks', {
    detail: "The cluster's coordinator has changed, or this node was cut off from it.",
  });
}

/**
 * A transaction that the coordinator does not know was opened on a link that has closed. Its claims may have gone to
 * others since, so it may neither go on nor commit. One that was opened under another term never gets this far.
 */
export function fence(isOpen: boolean): void {
  if (!isOpen) throw claimsLost();
}
