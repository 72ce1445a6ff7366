import { IconUpload } from "@tabler/icons-react";
import { type ChangeEvent, type ReactNode, useState } from "react";
import styles from "./ui.module.css";

interface Props {
  label: string;
  accept?: string;
  disabled?: boolean;
  onFile(file: File): void;
  children: ReactNode;
}

/** An unseen file input covers it, so the browser itself does the dropping, the choosing and the keyboard. */
export function Dropzone({ label, accept, disabled, onFile, children }: Props) {
  const [over, setOver] = useState(false);
  const take = ({ target }: ChangeEvent<HTMLInputElement>) => {
    if (target.files?.[0]) onFile(target.files[0]);
    target.value = ""; // So that the same file can be chosen again.
  };
  const leave = () => setOver(false);
  return (
    <div className={styles.dropzone} data-over={over}>
      <IconUpload size={18} aria-hidden />
      <span>{children}</span>
      <input
        type="file"
        aria-label={label}
        title=""
        accept={accept}
        disabled={disabled}
        onChange={take}
        onDragEnter={() => setOver(true)}
        onDragLeave={leave}
        onDrop={leave}
      />
    </div>
  );
}
