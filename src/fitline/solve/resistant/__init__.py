"""The arithmetic of fits that wild rows cannot fool. No summary holds their answer, so each makes a few passes."""
