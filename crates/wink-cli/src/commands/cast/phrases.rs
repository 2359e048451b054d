//! The fixed words of a cast's proposal, in each language that has them.

/// In the order of each language's list.
#[derive(Clone, Copy)]
pub(super) enum Phrase {
    Scope,
    Playbooks,
    DoneWhen,
    Forbidden,
    Protected,
    Preserved,
    Risks,
    FirstStep,
    Checks,
    Alternative,
    Nothing,
    ReadFirst,
    Trial,
    NoSave,
    Approve,
    Adjust,
    Cancel,
    HowToAdjust,
    Unfinished,
    Resume,
    Anew,
}

/// Each language's names, and its phrases. The first serves for any other.
const LANGUAGES: [(&[&str], [&str; 21]); 6] = [
    (
        &["en", "english"],
        [
            "Scope",
            "Playbooks",
            "Done when",
            "Forbidden",
            "May not change",
            "May only gain new files",
            "Risks",
            "First step",
            "Checks",
            "Alternative",
            "none",
            "Read the files that the task concerns.",
            "Only work out what would change, and change no file.",
            "Changes are staged until you apply them. Nothing is saved to memory without a separate approval.",
            "approve",
            "adjust",
            "cancel",
            "What should change?",
            "Unfinished",
            "resume",
            "start anew",
        ],
    ),
    (
        &["ko", "korean", "한국어"],
        [
            "범위",
            "플레이북",
            "완료 조건",
            "금지 사항",
            "변경 불가",
            "새 파일만 추가 가능",
            "위험",
            "첫 단계",
            "검증",
            "대안",
            "없음",
            "작업과 관련된 파일을 읽습니다.",
            "파일은 바꾸지 않고, 무엇이 바뀔지만 조사합니다.",
            "변경 사항은 적용하기 전까지 임시로 보관됩니다. 별도 승인 없이는 메모리에 아무것도 저장하지 않습니다.",
            "승인",
            "조정",
            "취소",
            "무엇을 바꿀까요?",
            "끝나지 않은 작업",
            "이어서 하기",
            "새로 시작",
        ],
    ),
    (
        &["ja", "japanese", "日本語"],
        [
            "範囲",
            "プレイブック",
            "完了条件",
            "禁止事項",
            "変更不可",
            "新規ファイルの追加のみ可",
            "リスク",
            "最初の手順",
            "検証",
            "代替案",
            "なし",
            "タスクに関係するファイルを読みます。",
            "ファイルは変更せず、何が変わるかだけを調べます。",
            "変更は適用するまで保留されます。別途承認しない限り、メモリには何も保存しません。",
            "承認",
            "調整",
            "キャンセル",
            "何を変更しますか?",
            "未完了のタスク",
            "再開",
            "新しく始める",
        ],
    ),
    (
        &["es", "spanish", "español"],
        [
            "Alcance",
            "Guías",
            "Terminado cuando",
            "Prohibido",
            "No puede cambiar",
            "Solo admite archivos nuevos",
            "Riesgos",
            "Primer paso",
            "Comprobaciones",
            "Alternativa",
            "nada",
            "Leer los archivos que afectan a la tarea.",
            "Solo averiguar qué cambiaría, sin modificar ningún archivo.",
            "Los cambios quedan pendientes hasta que los apliques. Nada se guarda en la memoria sin otra aprobación.",
            "aprobar",
            "ajustar",
            "cancelar",
            "¿Qué debe cambiar?",
            "Sin terminar",
            "reanudar",
            "empezar de nuevo",
        ],
    ),
    (
        &["de", "german", "deutsch"],
        [
            "Umfang",
            "Leitfäden",
            "Fertig, wenn",
            "Verboten",
            "Darf sich nicht ändern",
            "Nur neue Dateien erlaubt",
            "Risiken",
            "Erster Schritt",
            "Prüfungen",
            "Alternative",
            "keine",
            "Die Dateien lesen, um die es in der Aufgabe geht.",
            "Nur ermitteln, was sich ändern würde, und keine Datei ändern.",
            "Änderungen bleiben vorgemerkt, bis Sie sie anwenden. Ohne eigene Freigabe wird nichts im Gedächtnis gespeichert.",
            "freigeben",
            "anpassen",
            "abbrechen",
            "Was soll sich ändern?",
            "Nicht abgeschlossen",
            "fortsetzen",
            "neu beginnen",
        ],
    ),
    (
        &["fr", "french", "français"],
        [
            "Périmètre",
            "Guides",
            "Terminé quand",
            "Interdit",
            "Ne doit pas changer",
            "Nouveaux fichiers seulement",
            "Risques",
            "Première étape",
            "Vérifications",
            "Alternative",
            "rien",
            "Lire les fichiers que la tâche concerne.",
            "Déterminer seulement ce qui changerait, sans modifier de fichier.",
            "Les modifications restent en attente jusqu'à leur application. Rien n'est mis en mémoire sans une approbation distincte.",
            "approuver",
            "ajuster",
            "annuler",
            "Que faut-il changer ?",
            "Inachevé",
            "reprendre",
            "recommencer",
        ],
    ),
];

/// The user's language, as they name it.
pub(super) struct Language {
    pub(super) name: String,
    at: Option<usize>,
}

impl Language {
    /// `name` may be a locale, such as `ko_KR.UTF-8`.
    pub(super) fn new(name: &str) -> Self {
        let code = name.trim().split(['-', '_', '.']).next().unwrap_or_default().to_lowercase();
        let at = LANGUAGES.iter().position(|(names, _)| names.contains(&code.as_str()));
        Self { name: at.map_or(name.trim(), |at| LANGUAGES[at].0[1]).to_owned(), at }
    }

    pub(super) fn is_english(&self) -> bool {
        self.at == Some(0)
    }

    pub(super) fn say(&self, phrase: Phrase) -> &'static str {
        LANGUAGES[self.at.unwrap_or(0)].1[phrase as usize]
    }
}
