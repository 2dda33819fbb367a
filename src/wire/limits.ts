/** What one connection may send. */

/** Any message before the client has logged in. */
export const MAX_LOGIN_MESSAGE_BYTES = 10_000;
/** A Query or Parse message. */
export const MAX_STATEMENT_BYTES = 16 * 2 ** 20;
/** A Bind or CopyData message. */
export const MAX_DATA_MESSAGE_BYTES = 256 * 2 ** 20;
/** Any other message. */
export const MAX_CONTROL_MESSAGE_BYTES = 10_000;
/** Sockets that have yet to log in. Beyond this the oldest is dropped. */
export const MAX_PENDING_LOGINS = 1024;
