import { SqlError } from '../../types/errors.ts';

export function claimsLost(): SqlError {
  return new SqlError('40001', 'could not serialize access because the transaction has lost its locks', {
    detail: "This node was cut off from the cluster's coordinator, or could not bring them to a new one.",
  });
}

/**
 * A transaction that the coordinator does not know was on a link that has closed, or was not resumed in this term. Its
 * claims may have gone to others since, so it may neither go on nor commit.
 */
export function fence(isOpen: boolean): void {
  if (!isOpen) throw claimsLost();
}
