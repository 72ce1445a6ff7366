import { Link } from "react-router";
import { NOTHING, number } from "../text/format";
import styles from "../ui/ui.module.css";

interface Props {
  count: number;
  /** Where its vehicles are listed. */
  to: string;
  /** With none, nothing was analysed, and a count of 0 would be a lie. */
  coverage?: number;
  strong?: boolean;
}

export function Count({ count, to, coverage, strong }: Props) {
  if (count === 0) return <span className={styles.count}>{coverage === 0 ? NOTHING : 0}</span>;
  return (
    <Link to={to} className={styles.count} title="Show these vehicles">
      {strong ? <b>{number(count)}</b> : number(count)}
    </Link>
  );
}
