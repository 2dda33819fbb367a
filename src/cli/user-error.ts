/** A failure that the user can put right. Its message says how, and is printed without a stack. */
export class UserError extends Error {}
